"""The Kubernetes versions, container runtimes and operating systems that NVIDIA lists for the GPU Operator."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .settings import numbers

Minor = tuple[int, ...]
_COREOS = "Red Hat Enterprise Linux CoreOS"
WAIVER = "To go on regardless, set gpu_operator_allow_unsupported."


@dataclass(frozen=True)
class Support:
    newest_kubernetes: Minor
    oldest_kubernetes: Minor
    newest_containerd: Minor
    oldest_containerd: Minor
    systems: Mapping[str, Minor]  # how each one's name begins, and its oldest Kubernetes


# From the page "Platform Support" of each release. That of 26.7 begins containerd at "1.8", which is to say after 1.7.
_SUPPORT: dict[Minor, Support] = {
    (26, 7): Support(
        newest_kubernetes=(1, 36),
        oldest_kubernetes=(1, 33),
        newest_containerd=(2, 3),
        oldest_containerd=(2, 0),
        systems={
            "Ubuntu 22.04": (1, 33),
            "Ubuntu 24.04": (1, 32),
            "Ubuntu 26.04": (1, 33),
            _COREOS: (1, 31),  # OpenShift 4.18
            **{f"{name} {n}.": (1, 33) for name in ("Red Hat Enterprise Linux", "Rocky Linux") for n in (8, 9, 10)},
        },
    ),
}
_SYSTEMS_IN_WORDS = "Ubuntu 22.04, 24.04 or 26.04, or RHEL or Rocky Linux 8 to 10"
_FIRST_CONTAINERD_WITH_CDI = (1, 7)


@dataclass(frozen=True)
class Gap:
    text: str
    blocks: bool  # otherwise it is merely untested


@dataclass(frozen=True)
class Requirements:
    version: str
    stock_driver: bool  # the operator installs NVIDIA's own driver image, which is built for each system
    waived: bool

    @property
    def support(self) -> Support | None:
        return _SUPPORT.get(numbers(self.version)[:2])

    def gaps(self, kubernetes: str = "", system: str = "", runtime: str = "") -> list[Gap]:
        """Takes a node's osImage and containerRuntimeVersion. Whatever is empty is not known yet, and not compared."""
        if not (support := self.support):
            return []
        found = [self._kubernetes(support, kubernetes, system), self._system(support, system)]
        found.append(self._runtime(support, runtime))
        return [Gap(gap.text, gap.blocks and not self.waived) for gap in found if gap]

    def _kubernetes(self, support: Support, version: str, system: str) -> Gap | None:
        # Where the system is not known yet, the hosts are still to join, so it is not OpenShift's.
        possible = [name for name in support.systems if (system.startswith(name) if system else name != _COREOS)]
        listed = [support.systems[name] for name in possible]
        oldest, minor = min(listed, default=support.oldest_kubernetes), numbers(version)[:2]
        if minor and minor < oldest:
            needed = _dotted(oldest if system else support.oldest_kubernetes)
            text = f"Kubernetes {version} is too old for GPU Operator {self.version}. Use {needed} or later"
            return Gap(f"{text}, or an older gpu_operator_version.", blocks=True)
        if minor > support.newest_kubernetes:
            return self._untested(f"Kubernetes {version}", f"versions up to {_dotted(support.newest_kubernetes)}")
        return None

    def _system(self, support: Support, system: str) -> Gap | None:
        if not system or system.startswith(tuple(support.systems)):
            return None
        if not self.stock_driver:
            return self._untested(system, _SYSTEMS_IN_WORDS)
        return Gap(
            f"GPU Operator {self.version} has no supported driver image for {system}. Use {_SYSTEMS_IN_WORDS}; or "
            "install the driver on the hosts, and set gpu_operator_host_driver.",
            blocks=True,
        )

    def _runtime(self, support: Support, runtime: str) -> Gap | None:
        name, _, version = runtime.partition("://")
        minor = numbers(version)[:2]
        listed = f"containerd {_dotted(support.oldest_containerd)} to {_dotted(support.newest_containerd)}, or CRI-O"
        if name in ("", "cri-o"):
            return None
        if name == "containerd" and () < minor < _FIRST_CONTAINERD_WITH_CDI:
            text = f"containerd {version} lacks CDI, through which GPU Operator {self.version} gives pods their GPUs."
            return Gap(f"{text} Install {listed}.", blocks=True)
        if name != "containerd":
            return Gap(f"GPU Operator {self.version} does not support {name}. Install {listed}.", blocks=True)
        if not support.oldest_containerd <= minor <= support.newest_containerd:
            return self._untested(f"containerd {version}", listed)
        return None

    def _untested(self, what: str, listed: str) -> Gap:
        return Gap(f"NVIDIA has not validated GPU Operator {self.version} with {what}, only with {listed}.", False)


def driver_system(system: str) -> str:
    """What a driver image is built for: a release of Ubuntu, and a major version of the others."""
    found = re.match(r"Ubuntu \d+\.\d+|\D*\d+", system)
    return found[0] if found else system


def _dotted(minor: Minor) -> str:
    return ".".join(map(str, minor))
