---
formatVersion: 1

# The image that certify_image takes the place of, without its tag.
stock: nvcr.io/nvidia/pytorch

# The major version of CUDA in an image, by a pattern that is found in its name. Any other image says so itself, in
# CUDA_VERSION, once it is pulled.
cuda:
  'nvidia/pytorch:(2[34]\.\d\d|25\.0[1-6])-': 12
  'nvidia/pytorch:(25\.(0[89]|1\d)|26\.\d\d)-': 13
  'cutlass-gemm:v0\.13\.': 13
  'nccl-tests:(cuda)?12\.': 12
  'hpc-benchmarks:(24\.\d\d|25\.0[1-6])': 12
  'nccl-tests:cuda13\.': 13

# The oldest driver branch that runs each major version of CUDA.
drivers: {11: 450, 12: 525, 13: 580}

# The newest stock image with CUDA 12.
forOlderDrivers: nvcr.io/nvidia/pytorch:25.06-py3
