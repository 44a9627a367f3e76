"""Writes a benchmark run into docs/performance.md: one section for each subject that ran."""

import json
import re
import sys
from pathlib import Path

from .backend import report as backend
from .classify import report as classify
from .fitting import report as fitting
from .landscapes import report as landscapes
from .learning import report as learning
from .neighbors import report as neighbors
from .rbm import report as rbm
from .sampling import report as sampling
from .scale import report as scale
from .tables import DOCS, setting
from .unsupervised import report as unsupervised


def main(path):
    run, page = json.loads(Path(path).read_text()), DOCS / "performance.md"
    for name, subject in {
        "sampling": sampling,
        "landscapes": landscapes,
        "scale": scale,
        "neighbors": neighbors,
        "learning": learning,
        "fitting": fitting,
        "rbm": rbm,
        "unsupervised": unsupervised,
        "classify": classify,
        "backend": backend,
    }.items():
        if results := [each for each in run["benchmarks"] if f"/{name}/" in each["fullname"]]:
            machine = setting(run["machine_info"], subject.PACKAGES, results)
            text = "\n\n".join([machine, *subject.sections(results)])
            before, after = re.split(
                f"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", page.read_text(), maxsplit=1
            )
            page.write_text(f"{before}{text}\n{after}")
            print(text)


if __name__ == "__main__":
    main(sys.argv[1])
