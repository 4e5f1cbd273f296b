from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    pass


class Secret(models.Model):
    """Only its hash is kept, so a copy of the database opens nothing."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk} of {self.user}"


class ApiToken(Secret):
    class Meta:
        verbose_name = "API token"


class SignInLink(Secret):
    expires_at = models.DateTimeField()

    class Meta:
        verbose_name = "sign-in link"
