- kind: memlock
  match: |
    failed to mlock #-byte buffer
    Try increasing RLIMIT_<MEMLOCK|MLOCK>
  cause: The limit on locked memory is too low for the model, which therefore stays unlocked.
  fix: >-
    Set `LimitMEMLOCK=infinity` in a unit, `--ulimit memlock=-1:-1` for a container, and
    `lxc.prlimit.memlock: unlimited` for an LXC. With llamawright, run `tune-os`; people go in `llama_users`.

- kind: memlock
  match: |
    error setting rlimit type 8
    setrlimit 'RLIMIT_MEMLOCK'
    ulimit: max locked memory: cannot modify limit
    ulimit: error setting limit
  cause: More locked memory was asked for than the surrounding LXC or login allows.
  fix: >-
    Add `lxc.prlimit.memlock: unlimited` to the LXC, or raise memlock in `/etc/security/limits.d`. With llamawright,
    run `up`, or set `llama_memlock: false`.

- kind: gtt-too-small
  match: |
    <amdgpu|ttm|amdttm>: unknown parameter '<gtt_size|gttsize|gtt|page_limit|pages_limit|pages_limits>' ignored
    GTT size has been set as*but TTM size has been set as
  cause: A kernel argument for the iGPU's memory is misspelt or contradicted, so its limit may not be what was meant.
  fix: &raise-gtt >-
    Boot the host with `ttm.pages_limit=N`, where N is 262144 for each GiB, or use a smaller model. With llamawright,
    set `llama_igpu_memory`, and run `up --reboot`.

- kind: gtt-too-small
  match: |
    Not enough memory for command submission
    SVM mapping failed, exceeds resident system memory limit
  cause: The AMD GPU needs more of the system's memory than it may map.
  fix: *raise-gtt

- kind: gtt-too-small
  match: |
    <ErrorOutOfDeviceMemory|cudaMalloc failed: out of memory|ROCm error: out of memory>
  needs: |
    (radv) * uma: 1
    Device #:*gfx<1103|1150|1151|1152|1035|1036|90c>
    using device <Vulkan|ROCm>0 (AMD Radeon #<M|S>
  # Beside a card the iGPU is idle, and ik_llama does without pinned memory.
  unless: |
    ggml_vulkan: # = * uma: 0
    Device #: AMD Radeon <RX|PRO>
    Failed to allocate pinned memory
  cause: The iGPU ran out of the RAM that it may map, which is half of it by default.
  fix: *raise-gtt

- kind: host-memory
  match: |
    <failed|unable> to allocate <CPU|CPU_REPACK|backend CPU|CUDA_Host|ROCm_Host|Vulkan_Host> buffer
    ggml_backend_cpu_buffer_type_alloc_buffer: failed
    ggml_aligned_malloc: insufficient memory
    mmap failed: Cannot allocate memory
    <instance of '|what(): |error loading model: >std::bad_alloc
    ErrorOutOfHostMemory
  cause: There is not enough RAM for the model and its context.
  fix: Lower `-c`, or use a smaller quant. With llamawright, lower `context`; `plan` shows what fits.

- kind: gpu-memory-weights
  match: |
    unable to allocate <CUDA|ROCm|Vulkan|SYCL><#|_Split> buffer
    error loading model*<unable to allocate backend buffer|ErrorOutOfDeviceMemory>
    Unable to auto-fit model
  follows: [host-memory]
  cause: The weights that were sent to the GPU do not fit in its free memory.
  fix: >-
    Lower `-ngl`, or pass `--n-cpu-moe N`; without either, llama.cpp fits the model itself. With llamawright, unset
    `gpu_layers`, or raise whichever of `cpu_moe` and `fit_margin` you use.

- kind: gpu-memory-expert-cache
  match: |
    failed to allocate buffer for MoE cache
  follows: [host-memory]
  cause: The cache of experts does not fit in the GPU's memory beside the rest.
  fix: Lower `--moe-cache-mib`. With llamawright, lower `expert_cache`.

- kind: gpu-memory-kv-cache
  match: |
    failed to allocate buffer for <kv|rs> cache
    llama_kv_cache_init() failed for self-attention cache
  follows: [host-memory, flag-clash]
  cause: The cache for this much context does not fit in the GPU's memory beside the weights.
  fix: Lower `-c`, or pass `-ctk q8_0 -ctv q8_0`. With llamawright, lower `context`, or set `kv_cache`.

- kind: gpu-memory-compute
  match: |
    failed to allocate compute <|pp |tg >buffers
  follows: [host-memory]
  cause: &compute The weights and the cache leave too little of the GPU's memory to compute in.
  fix: &smaller-batch >-
    Lower `-ub` or `-ngl`, and pass `-fa on`. With llamawright, lower `ubatch`, or raise `fit_margin`; for a model that
    you place by hand, raise `cpu_moe` or lower `gpu_layers`.

# With several GPUs the engine tries again in less memory, and may then be well.
- kind: gpu-memory-compute
  match: |
    ggml_gallocr_reserve_n*failed to allocate <CUDA|ROCm|Vulkan># buffer
    <CUDA|ROCm> error: out of memory
    CUBLAS_STATUS_ALLOC_FAILED
    CUDA error: the resource allocation failed
  unless: |
    retrying without pipeline parallelism
  follows: [gpu-memory-*]
  cause: *compute
  fix: *smaller-batch

- kind: gpu-memory
  match: |
    <cudaMalloc|hipMalloc> failed: out of memory
    ErrorOutOfDeviceMemory
    ggml_vulkan: Device memory allocation of size # failed
    failed to allocate <CUDA|ROCm|Vulkan># buffer
  unless: |
    retrying without pipeline parallelism
    Failed to allocate pinned memory
  follows: [gpu-memory-*]
  cause: The GPU ran out of memory.
  fix: >-
    Stop other programs that use it, or lower `-ngl` or `-c`. With llamawright, set `stop_units`, or raise
    `fit_margin`; for a model that you place by hand, raise `cpu_moe` or lower `gpu_layers`.

- kind: oom-kill
  match: |
    Killed process # (<llama|ik-llama|ik_llama|llamawright>
    oom-kill:*task=<llama|ik-llama|ik_llama>
    <^|llama*|llamawright*>A process of this unit has been killed by the OOM killer
    <^|llama*|llamawright*>Failed with result 'oom-kill'
    OOMKilled': true
  follows: [compiler-killed]
  cause: &oom The server was killed because the machine, or its own limit, had no RAM left.
  fix: &less-ram >-
    Lower `--cache-ram`, which is 8 GiB by default, or `-c`, or raise the limit. With llamawright, lower
    `prompt_cache` or `context`, or raise `llama_memory_max`.

# A unit may have any name. Where the kernel names the process, that decides.
- kind: oom-kill
  match: |
    .service: Failed with result 'oom-kill'
    .service: A process of this unit has been killed by the OOM killer
  unless: |
    Killed process #
    user@#.service: A process of this unit
  follows: [compiler-killed]
  cause: *oom
  fix: *less-ram

- kind: oom-kill
  match: |
    ^Killed$
    Killed *llama-<server|cli|bench>
    llama*exited with code 137
  follows: [compiler-killed]
  cause: The process was killed from outside, most often for lack of RAM, which `journalctl -k` would show.
  fix: *less-ram
