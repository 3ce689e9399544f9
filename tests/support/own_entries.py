"""Takes a user's entry from its text to a report, with logs that the test makes up."""

from ansible_collections.readiness.gpu.plugins.module_utils.checks.catalog import extend
from ansible_collections.readiness.gpu.plugins.module_utils.checks.judging import judge_job
from ansible_collections.readiness.gpu.plugins.module_utils.documents.request import read_request
from ansible_collections.readiness.gpu.plugins.module_utils.model.results import Ending
from ansible_collections.readiness.gpu.plugins.module_utils.reports.results_file import build_report

from .builders import CATALOG, document, nodes, plan_request
from .courses import carried_out
from .results import ended_on


def planned(entry, count=4, baseline=None, **options):
    catalog = extend(CATALOG, {"checks/site/own.yml": entry})
    definition = document({"domain": "site", "variant": "own", "options": options})
    return plan_request(
        read_request({"definition": definition}, catalog, baseline=baseline), nodes(count), catalog=catalog
    )


def report_of(plan, run):
    """`run` gives the log of a job on those nodes, or the log and the exit code."""

    def judged(check, names):
        said = run(names)
        log, code = (said, 0) if isinstance(said, str) else said
        return judge_job(ended_on(check, names, Ending("exited", exit_code=code), log))

    return build_report(carried_out(plan, {"all": judged}))


def verdicts(report):
    return [node["verdict"] for node in report["nodes"]]
