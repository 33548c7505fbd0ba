from django.urls import include, path

urlpatterns = [
    path("", include("aisoc.tenancy.views")),
    path("", include("triage.web.urls")),
    path("api/v1/", include("triage.api.urls")),
]
