"""Minor-embedding of any binary quadratic model on a chip, and the physical model that results."""

from isingc.hardware.embedding import Embedding, embed
from isingc.hardware.physics import Physics
from isingc.hardware.ranges import range_violations, with_control_noise
from isingc.hardware.report import EmbeddingReport
from isingc.hardware.targets import TOPOLOGIES, Ranges, Target, as_target

__all__ = [
    "TOPOLOGIES",
    "Embedding",
    "EmbeddingReport",
    "Physics",
    "Ranges",
    "Target",
    "as_target",
    "embed",
    "range_violations",
    "with_control_noise",
]
