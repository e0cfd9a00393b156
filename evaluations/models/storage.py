"""Bytes kept in the database, so that workers need share nothing else."""

from django.db import models

from evaluations.models.benchmarks import Benchmark


class Asset(models.Model):
    """Bytes of any size, named by their SHA-256."""

    digest = models.CharField(max_length=64, unique=True)
    size = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    saved_again_at = models.DateTimeField(
        null=True, blank=True, help_text="Someone may have been about to refer to it since."
    )

    def __str__(self) -> str:
        return self.digest


class AssetChunk(models.Model):
    asset = models.ForeignKey(Asset, models.CASCADE, related_name="chunks")
    position = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "position"], name="one_chunk_per_position")]


class Store(models.Model):
    """The git trees of one repository's tasks. Each host caches it as a bare mirror."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="stores")
    name = models.CharField(max_length=300)
    mirror_name = models.CharField(max_length=64, help_text="The mirror's folder on every host.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "name"], name="one_store_per_name")]

    def __str__(self) -> str:
        return self.name


class Pack(models.Model):
    """A git pack with the objects of `trees` that no earlier pack of the store holds."""

    store = models.ForeignKey(Store, models.CASCADE, related_name="packs")
    asset = models.ForeignKey(Asset, models.PROTECT, related_name="+")
    trees = models.JSONField()
