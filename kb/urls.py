from django.urls import path

from kb.runbooks import editing, views

urlpatterns = [
    path("", views.search, name="kb-search"),
    path("documents/", views.documents, name="kb-documents"),
    path("documents/<int:pk>/", views.document, name="kb-document"),
    path("documents/<int:pk>/versions/<int:number>/", views.document, name="kb-version"),
    path("documents/upload/", editing.upload, name="kb-upload"),
    path("documents/write/", editing.edit, name="kb-write"),
    path("documents/preview/", editing.preview, name="kb-preview"),
    path("documents/starters/", editing.starters, name="kb-starters"),
    path("documents/refused/", editing.refused, name="kb-refused"),
    path("documents/<int:pk>/edit/", editing.edit, name="kb-edit"),
    path("documents/<int:pk>/remove/", editing.remove, name="kb-remove"),
    path("documents/<int:pk>/versions/<int:number>/restore/", editing.restore, name="kb-restore"),
    path("documents/chunks/<int:pk>/", views.chunk, name="kb-chunk"),
]
