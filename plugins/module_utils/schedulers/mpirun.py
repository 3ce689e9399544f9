"""mpirun's flags."""

from __future__ import annotations

from collections.abc import Collection, Sequence

_PLACING = {"-N", "-n", "-np", "--n", "--np", "-c", "-npernode", "--npernode", "--map-by", "-map-by"}
_VALUES = {"mca": 2, "bind-to": 1, "x": 1}  # how many words follow a flag that may be given only once
_TUNING = {
    "orte_keep_fqdn_hostnames": "true",
    # MPI only starts the ranks and swaps a few bytes. Keeping it on TCP leaves the fabric to NCCL.
    "pml": "ob1",
    "btl": "tcp,self",
}


def mpirun_flags(
    hostfile: str, interfaces: str, slots: int, variables: Collection[str], *layers: Sequence[str]
) -> list[str]:
    """`interfaces` reach the other nodes. Later layers win, since mpirun refuses a setting that is given twice."""
    usual = _TUNING | (dict.fromkeys(("btl_tcp_if_include", "oob_tcp_if_include"), interfaces) if interfaces else {})
    tuning = [word for name, value in usual.items() for word in ("--mca", name, value)]
    settings = _settings([word for name in variables for word in ("-x", name)])
    for layer in layers[:-1]:
        settings |= _settings(layer)
    settings = _settings(tuning) | settings
    # A flag would beat the user's variable.
    settings = {
        key: words for key, words in settings.items() if key[0] != "mca" or f"OMPI_MCA_{key[1]}" not in variables
    }
    settings |= _settings(layers[-1])
    for name in [key[1] for key in settings if key[0] == "mca"] + [v.removeprefix("OMPI_MCA_") for v in variables]:
        if name.endswith("_if_exclude"):  # Open MPI takes one of the two
            settings.pop(("mca", name.replace("exclude", "include")), None)
    words = [word for words in settings.values() for word in words if word != "--allow-run-as-root"]
    placement = [] if _PLACING.intersection(words) else ["-N", str(slots)]
    return ["--allow-run-as-root", "--hostfile", hostfile, *placement, *words]


def _settings(words: Sequence[str]) -> dict[tuple[str, str], list[str]]:
    settings: dict[tuple[str, str], list[str]] = {}
    position = 0
    while position < len(words):
        flag = words[position].lstrip("-") if words[position].startswith("-") else ""
        own = list(words[position : position + 1 + _VALUES.get(flag, 0)])
        if flag in _VALUES:
            settings[flag, "" if flag == "bind-to" else "".join(own[1:2]).partition("=")[0]] = own
        else:
            settings["", f"{position} of {words}"] = own
        position += len(own)
    return settings
