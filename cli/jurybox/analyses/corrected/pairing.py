"""When two reports' corrected rates describe the same runs."""

from jurybox.analyses.consistency.pairing import paired_subjects
from jurybox.analyses.judges.pairing import OnSameItems
from jurybox.report.diff.releases import require_alike
from jurybox.report.model import Scope


class OnSameRuns(OnSameItems):
    def check_like_for_like(self, metric: str, scope: Scope) -> None:
        if cells := self.releases.shared(paired_subjects).get(str(scope["subject"])):
            require_alike(cells.overlap)
        else:
            super().check_like_for_like(metric, scope)
