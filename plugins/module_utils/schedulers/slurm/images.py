"""Makes one Apptainer file of each image, in the run's folder, so that the nodes need not each pull it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import SetupError
from ..hosts.jobs import read_status
from ..hosts.observing import Status
from ..hosts.state_folder import StateFolder
from ..transport import Errand, errand, writing


@dataclass
class ApptainerImages:
    folder: StateFolder
    run_folder: str
    name: str  # begins the pulls' names
    seconds: float

    def file_of(self, image: str) -> str:
        return image if image.startswith("/") else f"{self._place(image)}/image.sif"

    def pull(self, images: Iterable[str]) -> str:
        """Start the first pull that is not done, and return what is awaited. A pull outlives the connection."""
        for image in sorted(image for image in images if not image.startswith("/")):
            place = self._place(image)
            (text,) = self.folder.ask([errand("read", path=f"{place}/0.status")])
            status = read_status(text) or Status()
            if status.code:
                late = "It took longer than certify_pull_timeout." if status.stopped else " ".join(status.said)
                raise SetupError(f"Image {image} cannot be pulled on {self.folder.host.name}: {late}")
            if status.code is None:
                if not text:
                    self._start(image, place)
                return f"Pulling {image} on {self.folder.host.name}"
        return ""

    def stop(self) -> None:
        self.folder.ask([self._runner("stop", f"{self.name}/")])

    def _start(self, image: str, place: str) -> None:
        command = ["apptainer", "pull", "--force", "--disable-cache", self.file_of(image), f"docker://{image}"]
        orders = {"name": self.name, "mark": self.name, "command": command, "start_seconds": self.seconds}
        orders |= {"seconds": 0, "captures": {}, "ask_on_failure": []}
        self.folder.ask([writing(f"{place}/job.json", json.dumps(orders)), self._runner("start", place, "0")])

    def _runner(self, *words: str) -> Errand:
        return errand("run", argv=["-I", f"{self.run_folder}/hosts/runner.py", *words], python=True)

    def _place(self, image: str) -> str:
        return f"{self.run_folder}/image-{hashlib.sha256(image.encode()).hexdigest()[:12]}"
