# The kinds that each log must give, in order, and no others.
disk-full: ["cc1plus: fatal error: error writing to /tmp/cc1.s: No space left on device"]
compiler-killed:
  - "c++: fatal error: Killed signal terminated program cc1plus"
  - "nvcc error   : 'cicc' died due to signal 9 (Kill signal)"
  - "[ 12%] Building CUDA object a.cu.o\nKilled\ngmake[2]: *** [build.make:76: a.cu.o] Error 137"
  - "[ 88.1] Out of memory: Killed process 77 (cc1plus) total-vm:900kB"
cuda-host-compiler:
  - "  141 | #error x\nhost_config.h:141:2: error: #error -- unsupported GNU version! gcc versions later than 12 are not supported!"
cuda-glibc: ["mathcalls.h(79): error: exception specification is incompatible with that of previous function \"cospi\""]
cuda-architecture: ["nvcc fatal   : Unsupported gpu architecture 'compute_61'"]
cuda-toolkit-missing: ["common.cuh:9:10: fatal error: nvml.h: No such file or directory"]
vulkan-parts-missing: ["  Could NOT find Vulkan (missing: glslc) (found version \"1.3.239\")"]
vulkan-too-old: ["ggml-vulkan.cpp:90:9: error: ‘LayerSettingEXT’ is not a member of ‘vk’"]
rocm-too-old: ["CMake Error at CMakeLists.txt:54 (message):\n  At least ROCM/HIP V6.3 is required"]
rocm-parts-missing: ["  Could not find a package configuration file\n  provided by \"hipblas\" with any of"]
stale-cmake-cache:
  - "CMake Error: The current CMakeCache.txt directory /a/CMakeCache.txt is different than the directory /b"
build-option-removed: ["Manually-specified variables were not used by the project:\n\n    LLAMA_HIPBLAS"]
build-tools-missing: ["  No CMAKE_CXX_COMPILER could be found."]
device-permission:
  - "Could not open device /dev/dri/renderD128: Permission denied\nggml_vulkan: No devices found."
  - "docker: Error response from daemon: Unable to find group render: no matching entries in group file."
device-missing: ["error gathering device information while adding custom device \"/dev/kfd\": no such file or directory"]
nvidia-version-mismatch:
  - "NVRM: API mismatch: the client has the version 580.1, but\nggml_cuda_init: failed to initialize CUDA: unknown error"
  - "ggml_cuda_init: failed to initialize CUDA: forward compatibility was attempted on non supported HW"
nvidia-module-missing:
  - "NVIDIA-SMI has failed because it couldn’t communicate with the NVIDIA driver."
  - "modprobe: ERROR: could not insert 'nvidia': Key was rejected by service"
nvidia-module-unsuited: ["NVRM: installed in this system is not supported by open\nNVRM: nvidia.ko because"]
nvidia-uvm-missing: ["failed to stat CDI host device \"/dev/nvidia-uvm\": no such file or directory"]
nvidia-libraries-missing:
  - "llama-server: error while loading shared libraries: libcuda.so.1: cannot open shared object file"
nvidia-driver-too-old:
  - "ggml_cuda_init: failed to initialize CUDA: CUDA driver version is insufficient for CUDA runtime version"
  - "CUDA error: the provided PTX was compiled with an unsupported toolchain."
gpu-hardware: ["NVRM: Xid (PCI:0000:01:00): 79, pid=1, GPU has fallen off the bus.\nCUDA error: unspecified launch failure"]
gpu-firmware-missing: ["amdgpu 0000:03:00.0: amdgpu: Fatal error during GPU init"]
container-gpu:
  - "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all"
  - "Error: crun: cannot stat `/usr/lib/libEGL_nvidia.so.570.1`: No such file or directory"
  - "could not select device driver \"\" with capabilities: [[gpu]]"
gpu-busy: ["CUDA error: CUDA-capable device(s) is/are busy or unavailable"]
gfx-kernels-missing: ["ROCm error: no kernel image is available for execution on the device"]
cuda-kernels-missing: ["CUDA error: no kernel image is available for execution on the device"]
gpu-not-found:
  - |
    CUDA1 backend not available.
  - "ggml_cuda_init: failed to initialize ROCm: no ROCm-capable device is detected\nwarning: no usable GPU found"
  - "error while handling argument \"--device\": invalid device: CUDA0"
vulkan-driver: ["  what():  vk::createInstance: ErrorIncompatibleDriver"]
illegal-instruction:
  - "chat.service: Main process exited, code=dumped, status=4/ILL"
  - "traps: llama-server[71] trap invalid opcode ip:7f sp:7f error:0 in libggml-cpu.so[7f+1]"
  - "run.sh: line 3:  71 Illegal instruction     (core dumped) ./server"
library-stale: ["./llama-server: symbol lookup error: /usr/local/lib/libllama.so: undefined symbol: ggml_set_rows"]
library-missing: ["llama-server: error while loading shared libraries: libgomp.so.1: cannot open shared object file"]
flag-removed:
  - "error: invalid argument: --mlock"
  - "error while handling argument \"--draft-max\": the argument has been removed. use --spec-draft-n-max or more"
flag-unknown: ["error: unknown argument: --load-mode", "error: invalid argument: -rtr"]
flag-value: ["error while handling argument \"-ctv\": Unsupported cache type: q3_0"]
flag-clash: ["llama_model_load: error loading model: Manual tensor overrides cannot be used with --fit"]
port-in-use: ["couldn't bind to server socket: hostname=::1 port=81", "Bind for 0.0.0.0:81 failed: port is already allocated"]
cache-folder: ["failed to create cache directory: /nonexistent/.cache"]
model-architecture: ["error loading model: unknown model architecture: 'new'\nllama_model_load_from_file: failed to load model"]
model-is-projector: ["error loading model: CLIP cannot be used as main model, use it with --mmproj instead"]
model-tensor-type:
  - "gguf_init_from_file_impl: tensor 'a' has invalid ggml type 139\ngguf_init_from_file_impl: failed to read tensor info"
model-unreadable: ["gguf_init_from_file: failed to open GGUF file '/m/a.gguf' (Permission denied)"]
model-split: ["error loading model: illegal split file: 2, model must be loaded with the first split"]
model-damaged: ["gguf_init_from_file: invalid magic characters '<!DO'"]
model-mismatch: ["llama_model_load: error loading model: missing tensor 'blk.0.attn_q.weight'"]
model-missing:
  - "gguf_init_from_file: failed to open GGUF file '/m/a.gguf' (No such file or directory)"
  - "gguf_init_from_file: failed to open 'a.gguf': 'No such file or directory'"
model-not-loaded: ["llama_model_load: error loading model: something new"]
memlock:
  - "warning: failed to mlock 4096-byte buffer (after previously locking 0 bytes): Cannot allocate memory"
  - "error setting rlimits for ready process: error setting rlimit type 8: operation not permitted"
gtt-too-small: ["radv/amdgpu: Not enough memory for command submission.\nvk::Queue::submit: ErrorDeviceLost"]
gtt-too-small gpu-memory:
  - |
    using device Vulkan0 (AMD Radeon 780M Graphics (RADV PHOENIX)) - 15000 MiB free
    ggml_vulkan: vk::Device::allocateMemory: ErrorOutOfDeviceMemory
  - "ggml_vulkan: 0 = AMD Radeon 780M (RADV PHOENIX) (radv) | uma: 1\nvk::Device::allocateMemory: ErrorOutOfDeviceMemory"
host-memory: ["alloc_tensor_range: failed to allocate CPU buffer of size 9\nfailed to allocate buffer for kv cache"]
gpu-memory-weights:
  - "vk::Device::allocateMemory: ErrorOutOfDeviceMemory\nerror loading model: unable to allocate Vulkan0 buffer"
  - "cudaMalloc failed: out of memory\nllama_model_load: error loading model: unable to allocate backend buffer"
gpu-memory-kv-cache: ["failed to allocate ROCm0 buffer of size 9\nthe context: failed to allocate buffer for kv cache"]
gpu-memory-compute:
  - "cudaMalloc failed: out of memory\nthe context: failed to allocate compute pp buffers"
  - "CUDA error: out of memory"
gpu-memory: ["allocating 9.00 MiB on device 0: cudaMalloc failed: out of memory"]
oom-kill:
  - "Memory cgroup out of memory: Killed process 9 (llama-server) total-vm:1kB"
  - "chat.service: Failed with result 'oom-kill'."
gpu-hang:
  - "amdgpu 0000:c3:00.0: ring comp_1.1.0 timeout, signaled seq=1, emitted seq=3"
  - "CUDA error: the launch timed out and was terminated"
  - "i915 0000:00:02.0: [drm] GPU HANG: ecode 12:1:0, in llama-server [7]"
gpu-fault: ["CUDA error: an illegal instruction was encountered", "NVRM: Xid (PCI:0000:01:00): 31, pid=7"]
graph-too-large: ["/src/ggml/src/ggml-impl.h:337: fatal error"]
engine-crash: ["/src/ggml.c:12: GGML_ASSERT(n > 0) failed", "Segmentation fault (core dumped)"]
software-gpu: ["  Vulkan0: llvmpipe (LLVM 19.1.7, 256 bits) (9 MiB, 9 MiB free)"]
no-gpu-in-use:
  - "ggml_cuda_init: found 1 CUDA devices:\nsystem_info: n_threads = 2\nload_tensors: offloaded 0/29 layers to GPU"
  - "warning: not compiled with GPU offload support, --gpu-layers option will be ignored"
attention-on-cpu: ["layer 0 is assigned to device CUDA0 but Flash Attention is assigned to device CPU"]
kv-pair-not-compiled: ["no FlashAttention vector kernel compiled for K/V types q8_0-q4_0, converting K and V"]
gpu-memory:
  - |
    ggml_vulkan: 0 = NVIDIA GeForce RTX 3060 (NVIDIA) | uma: 0
    ggml_vulkan: 1 = AMD Radeon Graphics (radv) | uma: 1
    ggml_vulkan: vk::Device::allocateMemory: ErrorOutOfDeviceMemory
gpu-memory-expert-cache:
  - |
    failed to initialize the context: failed to allocate buffer for MoE cache
    llama_server: exiting due to model loading error
flag-clash:
  - |
    K cache q5_0 coupled with V cache q5_0 is not a supported combination on the CPU backend.
    iqk_flash_attn.cpp:188: Fatal error
  - |
    err: speculative decode is not supported by multimodal
  - |
    context type MTP requested but model doesn't contain MTP layers
    llama_server: exiting due to model loading error
  - |
    failed to initialize the context: MoE cache is too small to hold the experts of one token
    llama_server: exiting due to model loading error
model-template:
  - |
    init: chat template parsing error: unexpected token
    llama_server: exiting due to model loading error
model-projector:
  - |
    failed to open GGUF file '/p.gguf' (No such file or directory)
    load_model: failed to load multimodal model, '/p.gguf'
    llama_server: exiting due to model loading error
  - |
    error: mismatch between text model (n_embd = 2560) and mmproj (n_embd = 3840)
    llama_server: exiting due to model loading error
lxc-too-old-for-docker:
  - "runc create failed: error during container init: open sysctl net.ipv4.ip_unprivileged_port_start file: reopen fd 8: permission denied"
apt-sources-clash: ["E: Conflicting values set for option Signed-By regarding source https://a.example/ /: /a.gpg != /b.asc"]
