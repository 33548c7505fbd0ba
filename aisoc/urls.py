from django.urls import include, path

urlpatterns = [
    path("", include("aisoc.tenancy.views")),
    path("", include("triage.web.urls")),
    path("kb/", include("kb.urls")),
    path("api/v1/kb/", include("kb.api")),
    path("api/v1/", include("triage.api.urls")),
]
