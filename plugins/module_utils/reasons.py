"""Why a job did not pass, in the words that the reports use."""

WORKLOAD_FAILED = "WorkloadFailed"
THRESHOLD_VIOLATION = "ThresholdViolation"
STALLED = "WorkloadStalled"
NOT_STARTED = "NotStarted"
NODE_UNHEALTHY = "NodeUnhealthy"
GPU_BUSY = "GPUBusy"
NODE_GONE = "NodeGone"
