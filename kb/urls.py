from django.urls import path

from kb.runbooks import views

urlpatterns = [
    path("", views.search, name="kb-search"),
    path("documents/", views.documents, name="kb-documents"),
    path("documents/<int:pk>/", views.document, name="kb-document"),
    path("documents/<int:pk>/versions/<int:number>/", views.document, name="kb-version"),
    path("chunks/<int:pk>/", views.chunk, name="kb-chunk"),
]
