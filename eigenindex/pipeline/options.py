"""The switches of one run, as the command line, a flow run or the Python API gives them."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How one run departs from the usual.

    Attributes:
        force: Run from nothing, also on input that is unchanged or was rolled back.
        refit: Fit the model of a frozen index.
        accept: Publish past the reasons that the last hold showed.
        start: Begin a ledger where there are no results.
        publish: False is `check`, in which the gates apply but nothing is written.
        preview: Try a fresh fit, which no gate holds and which writes nothing.
    """

    force: bool = False
    refit: bool = False
    accept: bool = False
    start: bool = False
    publish: bool = True
    preview: bool = False

    @property
    def publishing(self) -> bool:
        """Whether the run may write to the results."""
        return self.publish and not self.preview

    @property
    def checking(self) -> bool:
        """Whether this is `check`, which does all the work anew and tells what a run would do."""
        return not (self.publish or self.preview)

    @property
    def reusing(self) -> bool:
        """Whether the run may keep the current one, or share its work."""
        return self.publishing and not (self.force or self.refit)
