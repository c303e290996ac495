- kind: gpu-hang
  match: |
    MES failed to <respond|response>
    HW Exception by GPU node*GPU Hang
  cause: The AMD GPU hung, as its scheduler's firmware is known to under ROCm.
  fix: >-
    Update the kernel and the GPU's firmware, or build with `-DGGML_VULKAN=ON`. With llamawright, set
    `llama_backend: vulkan`.

- kind: gpu-hang
  match: |
    ring * timeout, <signaled seq|but soft recovered>
    amdgpu*GPU reset begin
    The CS has been <cancelled|rejected> because the context is lost
  cause: A job ran for longer than amdgpu's watchdog allows, and the GPU was reset.
  fix: >-
    Pass a smaller `-ub`, as 128, or boot with `amdgpu.lockup_timeout=60000`. With llamawright, lower `ubatch`.

- kind: gpu-hang
  match: |
    the launch timed out and was terminated
    NVRM: Xid (*): <8|109|119|120>,
    GPU HANG: ecode
    Fence expiration time out i915
    context reset due to GPU hang
    xe *Timedout job
    <ErrorDeviceLost|DeviceLostError|VK_ERROR_DEVICE_LOST>
    ggml_vulkan: device lost
  follows: [gpu-hardware, gtt-too-small, gpu-memory*]
  cause: The GPU hung, or its watchdog ended a long job.
  fix: >-
    Pass a smaller `-ub`, as 128, and update the driver; `journalctl -k` says more. With llamawright, lower `ubatch`,
    or run `upgrade --driver`.

- kind: gpu-fault
  match: |
    an illegal <memory access|instruction> was encountered
    <CUDA|ROCm> error: <unspecified launch failure|misaligned address|device-side assert triggered>
    Memory access fault by GPU node
    amdgpu*[gfxhub*page fault
    NVRM: Xid (*): <13|31|32|43|69>,
  follows: [gpu-hardware, gpu-hang, "*-kernels-missing"]
  cause: Code on the GPU crashed, from a bug in the engine or the driver, or from an unstable card.
  fix: >-
    Try `-fa off` and another version of the engine, and undo any overclock or `HSA_OVERRIDE_GFX_VERSION`. With
    llamawright, run `rollback` or `upgrade`.

- kind: model-not-loaded
  match: |
    error loading model:
    <llama_model_load_from_file|llama_load_model_from_file|load_model|common_init|llama_init>*failed to load model
    error: <unable|failed> to load model
    failed to create context with model
    exiting due to model loading error
  follows: [model-*, gpu-*, gtt-*, host-memory, flag-*, nvidia-*, device-*, vulkan-driver, "*-kernels-missing"]
  cause: The model did not load, for a reason that this log does not show or that has no signature.
  fix: Run the server with `-v`, and read the first error. With llamawright, run `logs`.

# That header aborts only when a hash set is full. llama.cpp sizes it by the model's tensors, and not by its settings.
- kind: graph-too-large
  match: |
    ggml-impl.h:#: fatal error$
  cause: The engine left too little room for this model's graph, to which rotating a quantised cache adds.
  fix: >-
    Set `LLAMA_ATTN_ROT_DISABLE=1`, or quantise K alone. With llamawright, set `hadamard: false`, or
    `kv_cache: q8_0/f16`.

- kind: engine-crash
  match: |
    :#: <GGML_ASSERT(*) failed|fatal error$>
    GGML_ASSERT: *:#:
    <llama|llamawright>*<segfault at|status=11/SEGV>
    ^Segmentation fault<$| (core dumped)>
  follows: ["*"]
  cause: The engine crashed, most likely from a bug of its own with this model or these flags.
  fix: Try another version, and fewer flags. With llamawright, run `rollback` or `upgrade`.

- kind: software-gpu
  severity: slow
  match: |
    ggml_vulkan: # = llvmpipe
    Vulkan#<:| :| (><| >llvmpipe
    Device type is CPU. This is probably not the device you want
  cause: Vulkan computes on llvmpipe, which imitates a GPU and is slower than the CPU backend.
  fix: >-
    Install the GPU's Vulkan driver, give the user `/dev/dri`, and unset `GGML_VK_VISIBLE_DEVICES`. With llamawright,
    unset `llama_vulkan_device`.

- kind: no-gpu-in-use
  severity: slow
  match: |
    no usable GPU found
    not compiled with GPU offload support
  follows: &no-gpu [nvidia-*, device-*, gpu-not-found, gpu-busy, gpu-hardware, container-gpu, vulkan-driver, library-*]
  cause: The engine has no GPU backend that works, so the CPU does all the work.
  fix: >-
    Build with `-DGGML_CUDA=ON` or `-DGGML_VULKAN=ON`, and see that the log names the GPU. With llamawright,
    set `llama_backend`, and run `up`.

- kind: no-gpu-in-use
  severity: slow
  match: &none-offloaded |
    offloaded 0/# layers to GPU
  needs: |
    found <1|2|3|4|5|6|7|8> <CUDA|ROCm|Vulkan> devices
    using device <CUDA|ROCm|Vulkan>#
  # The engine's fit tries that on its way, and a draft model may stay on the CPU.
  unless: |
    offloaded <1|2|3|4|5|6|7|8|9>*layers to GPU
  follows: *no-gpu
  cause: &idle None of the model's layers are on the GPU.
  fix: &offload >-
    Pass `-ngl 99`, or as many as fit, and stop whatever fills the GPU's memory. With llamawright, check `gpu_layers`
    and `stop_units`.

# Builds for the CPU alone can print this too, so a whole start-up that names no GPU is healthy.
- kind: no-gpu-in-use
  severity: slow
  match: *none-offloaded
  unless: |
    loaded <CPU|RPC> backend
    system<_| >info
    offloaded <1|2|3|4|5|6|7|8|9>*layers to GPU
  follows: *no-gpu
  cause: *idle
  fix: *offload

- kind: attention-on-cpu
  severity: slow
  match: |
    but <the Flash Attention tensor|Flash Attention> is assigned to device CPU
    Flash Attention not supported, set to disabled
  cause: The GPU has no flash attention for this model or these cache types, so a slower way is used.
  fix: Pass `-ctk f16 -ctv f16`, or `q8_0` for both. With llamawright, change `kv_cache`.

- kind: kv-pair-not-compiled
  severity: slow
  match: |
    no FlashAttention vector kernel compiled for K/V types {pair}
  cause: This build has no attention kernel for a {pair} cache, and converts it at every step.
  fix: >-
    Build with `-DGGML_CUDA_FA_QUANTS={pair}`. With llamawright, set `kv_cache` in place of flags in `extra_args`,
    and run `up`.
