"""A refusal says where the slip is, and never what stands there."""

import pytest
from ansible_collections.readiness.gpu.plugins.module_utils.errors import ReadinessError
from support.gate import Gate
from support.scanning import LENGTHS, in_folder, leaks, secret

HEAD = """apiVersion: nvcre.nvidia.com/v1alpha1
kind: Certification
metadata: {name: gate}
spec:
  target: {}
  categories: [{domain: training, variant: nemotron5-8b}]
"""
SLIPS = [
    "env: [{name: HF_TOKEN=@}]",
    "env: HF_TOKEN=@",
    "env: [HF_TOKEN=@]",
    "env: {HF_TOKEN: @}",
    "env: [{HF_TOKEN: @}]",
    "env: [{name: HF_TOKEN, value:@}]",
    "env: [{name: HF_TOKEN, @}]",
    "env: [{name: HF_TOKEN, valeu: @}]",
    "env: [{name: HF_TOKEN, value: [@]}]",
    "env: [{name: HF_TOKEN, value: *@}]",
    "env: [{name: HF_TOKEN, value: !@ }]",
    "env: [{name: HF_TOKEN, value: '@}]",
    "env: [{name: HF_TOKEN, value: @, value: @}]",
    "HF_TOKEN=@: 1",
    "sourceRepo: https://@@git.invalid/a/b",
    "sourceRepo: https://me:@@git.invalid/a/b",
    "sourceRepo: htps://@@git.invalid/a/b",
    "image: https://me:@@registry.invalid/a:1",
    "image: me:@@registry.invalid/a:1",
]


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("slip", SLIPS)
def test_no_refusal_repeats_one(tmp_path, slip, length):
    line = slip.replace("@@", "@\0").replace("@", secret(length)).replace("\0", "@")
    with Gate(tmp_path).installed() as gate, pytest.raises(ReadinessError) as refusal:
        gate.certify(f"{HEAD}  {line}\n")
    assert gate.report["result"] == "INCOMPLETE"
    places = {"message": str(refusal.value), "files": in_folder(tmp_path), "cluster": str(gate.objects)}
    assert leaks([secret(length)], **places) == []
