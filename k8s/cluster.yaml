# Deploy with `branchwork deploy k8s/cluster.yaml`. docs/deployment.md describes every key.
image: registry.example.com/branchwork:0.3.0
namespace: branchwork

# Nodes whose `nvidia.com/gpu.product` label has this value take the GPU steps.
gpu_type: NVIDIA-H100-80GB-HBM3
steps:
  generation: { gpus: 1 }
  embedding: { gpus: 1, memory: 32Gi }
  # These fit the training presets `auto` and `h100`. For `4xh100`, give both { gpus: 4, cpus: 32, memory: 384Gi }.
  sft: { gpus: 1 }
  grpo: { gpus: 1 }
  evaluation: { gpus: 1 }

# vllm starts a server inside each generation pod; standing-vllm keeps one running.
generator: vllm

storage:
  shared_class: # A StorageClass that offers ReadWriteMany and file locks. Empty means the cluster's default.

# Every pod gets these. Keys and tokens go into the Secret `branchwork-secrets` instead.
settings:
  BRANCHWORK_MILVUS_URI: http://milvus.milvus.svc:19530
  BRANCHWORK_GPU_SLOTS: 4
