"""Generated laryngoscopy with a known truth, for the demo and for tests. No patient is in it."""

from endostudio.vision.synthetic.exam import Exam

__all__ = ["Exam"]
