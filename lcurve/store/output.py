"""A sweep's `output` folder, with its three stores."""

from lcurve.depths import FULL
from lcurve.storage.folder import Folder
from lcurve.store.cohort_copy import CohortCopy
from lcurve.store.compatibility import continuing
from lcurve.store.counts import CountStore
from lcurve.store.lease import Lease
from lcurve.store.migrations import upgraded
from lcurve.store.reading import RESULTS
from lcurve.store.resume import examine
from lcurve.store.writer import ResultWriter
from lcurve.sweep.plan import Plan


class Output:
    """Opening one writes nothing, and refuses whatever a run could not share or replace."""

    def __init__(self, folder: Folder, plan: Plan, *, overwrite: bool = False) -> None:
        self.existing = examine(folder / RESULTS, plan, overwrite=overwrite)
        stored = self.existing.published
        self.plan = plan if stored is None else continuing(plan, upgraded(stored.attributes))
        """The plan to run, in which models that the cube holds keep their seeds."""
        self._thinned = [depth for depth in self.existing.axes["depth"] if depth != FULL]
        self.counts = CountStore(folder, plan, is_needed=bool(self._thinned))
        self._copy = CohortCopy(folder, plan)

    def prepare(self, lease: Lease) -> ResultWriter:
        """Create, grow or repair the stores to hold the plan's cells."""
        lease.check()
        # The copy goes first, since one of format 1 is known only by the results beside it.
        self._copy.keep()
        writer = ResultWriter(self.plan, self.existing, lease)
        if FULL in writer.axes["depth"]:
            writer.write_reads(FULL, self.plan.cohort.library_size)
        self.counts.prepare(self._thinned, writer.write_reads)
        return writer
