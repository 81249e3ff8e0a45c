"""Pruning a PyTorch model in place, and watching which of its units fire."""

from ndops.torch._monitor import ActivationMonitor, Activity
from ndops.torch._prune import prune_

__all__ = ["ActivationMonitor", "Activity", "prune_"]
