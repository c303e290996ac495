gpu: |
  ggml_cuda_init: found 1 CUDA devices:
  load_backend: loaded CPU backend from /app/libggml-cpu-haswell.so
  llama_model_loader: - kv   3: general.description str = explains CUDA error: out of memory
  load_tensors: offloaded 29/29 layers to GPU
  resolve: layer 0 is assigned to device CUDA0 but Flash Attention over K/V rows is assigned to device CPU
  resolve: Flash Attention over K/V rows not supported, set to disabled
  main: server is listening on http://127.0.0.1:8080
retried: |
  allocating 900.00 MiB on device 1: cudaMalloc failed: out of memory
  ggml_gallocr_reserve_n: failed to allocate CUDA1 buffer of size 9
  llama_context: compute buffer allocation failed, retrying without pipeline parallelism
cpu: |
  load_backend: loaded RPC backend from /app/libggml-rpc.so
  load_tensors: offloaded 0/29 layers to GPU
requests: |
  srv  log_server_r: request:  {"messages":[{"role":"user","content":"why\nCUDA error: out of memory?"}]}
  srv  log_server_r: response: {"content":"Illegal instruction (core dumped) means"}
  srv    send_error: task id = 3, error: the request exceeds the available context size
help: |
  --mlock           force system to keep model in RAM rather than swapping or compressing
  --draft-max N     the argument has been removed. use --spec-draft-n-max or
                    --spec-ngram-mod-n-max
build: |
  -- GL_NV_cooperative_matrix2 not supported by glslc
  -- Could NOT find NCCL (missing: NCCL_LIBRARY)
  server.cpp:536:9: warning: unused result
    536 |     fprintf(stderr, "couldn't bind to server socket: hostname=%s port=%d");
  [9/9] Building CXX object server.cpp.o
kernel: |
  [    3.1] nvidia: module verification failed: signature and/or required key missing - tainting kernel
  [    3.2] NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.95.05
  [    3.3] amdgpu 0000:c3:00.0: amdgpu: ring gfx_0.0.0 uses VM inv eng 0 on hub 0
  [    3.4] [drm] amdgpu: 15000M of GTT memory ready.
  [   90.0] Out of memory: Killed process 900 (firefox) total-vm:9kB
  [   90.1] systemd[1]: desktop.service: Failed with result 'oom-kill'.
  [   91.0] traps: game[7] trap invalid opcode ip:1 sp:2 error:0 in game[1+1]
vulkaninfo: |
  deviceName = AMD Radeon 780M (RADV PHOENIX)
  deviceName = llvmpipe (LLVM 19.1.7, 256 bits)
empty: ""
fitting: |
  llama_prepare_model_devices: using device CUDA0 (NVIDIA GeForce RTX 3060)
  load_tensors: offloaded 0/29 layers to GPU
  load_tensors: offloaded 29/29 layers to GPU
unpinned: |
  ggml_vulkan: 0 = AMD Radeon 780M Graphics (RADV PHOENIX) (radv) | uma: 1 | fp16: 1
  ggml_vulkan: Failed to allocate pinned memory (too large: ErrorOutOfDeviceMemory)
echoed: |
  cache : Why do I get CUDA error: out of memory here?
  prompt: my script says bash: cmake: command not found
