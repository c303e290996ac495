# logs.py describes the format. Order matters, here and among the files: causes come before their symptoms.

- kind: disk-full
  match: |
    <error|write|writing|failed|cannot>*No space left on device
  unless: |
    inotify
  cause: A disk is full.
  fix: Find it with `df -h`, and free some space. With llamawright, run `prune`, or move `llama_prefix`.

- kind: compiler-killed
  match: |
    Killed signal terminated program
    internal compiler error: Killed
    unable to execute command: Killed
    <ld|lto> terminated with signal 9
    nvcc error*died due to signal 9
    FAILED: [code=137]
    <make|gmake>*] <Error 137|Killed>
    <cc1|cc1plus|lto1>: out of memory allocating
    virtual memory exhausted
    Killed process # (<cc1|cc1plus|cicc|ptxas|nvcc|cudafe|clang|lto1|ld|glslc|vulkan-shaders|hipcc>
  cause: &killed A compiler ran out of memory, most likely because too many ran at once.
  fix: &fewer-jobs >-
    Build with fewer jobs, as `cmake --build build -j 2`, or add swap. With llamawright, lower `llama_build_jobs`,
    or set `llama_host_swap: 8G`.

- kind: compiler-killed
  match: |
    ^Killed$
    LLVM ERROR: out of memory
  needs: |
    Building <C|CXX|CUDA|HIP> object
    ninja: build stopped
  cause: *killed
  fix: *fewer-jobs

- kind: cuda-host-compiler
  match: |
    gcc versions later than {version} are not supported
    unsupported <GNU|clang> version
  cause: The C++ compiler is newer than this CUDA toolkit accepts.
  fix: >-
    Run `apt install g++-{version=12}`, and configure an empty build folder with
    `-DCMAKE_CUDA_HOST_COMPILER=g++-{version=12}`. With llamawright, unset `llama_toolkit`.

- kind: cuda-glibc
  match: |
    exception specification is incompatible with that of previous function '<cospi|sinpi|rsqrt><|f>'
    mathcalls.h*error: exception specification
    error: identifier '_Float<32|64|128>' is undefined
  cause: This CUDA toolkit is older than the system's glibc, and their math headers disagree.
  fix: >-
    Install a newer toolkit, or compile in an Ubuntu 24.04 CUDA container. With llamawright, unset `llama_toolkit`
    and run `up`.

- kind: cuda-architecture
  match: |
    Unsupported gpu architecture '{arch}'
    Value '{arch}' is not defined for option 'gpu-<architecture|name>'
  cause: This CUDA toolkit cannot compile for {arch}.
  fix: >-
    Use CUDA 12.9 for a GPU before Turing, and 12.8 or newer for Blackwell; pass one of `nvcc --list-gpu-arch` as
    `-DCMAKE_CUDA_ARCHITECTURES=86`. With llamawright, check `llama_gpu_archs` and `llama_toolkit`.

- kind: cuda-architecture
  match: |
    CUDA_ARCHITECTURES is set to 'native', but no
    CUDA_ARCHITECTURES is empty for target
    CMAKE_CUDA_ARCHITECTURES must be non-empty
    Failed to detect a default CUDA architecture
  follows: [cuda-host-compiler, cuda-glibc]
  cause: CMake could not tell which GPU to compile for.
  fix: Name it, as `-DCMAKE_CUDA_ARCHITECTURES=86`. With llamawright, set `llama_gpu_archs`.

- kind: cuda-toolkit-missing
  match: |
    CUDA Toolkit not found
    No CMAKE_CUDA_COMPILER could be found
    <Could not|Failed to> find <nvcc|'nvcc'>
    nvcc: <not found|command not found|No such file>
    fatal error: <cuda|cuda_runtime|cublas_v2|nvml|cuda_fp16>.h: No such file
    links to: CUDA::<cublas|cudart|cuda_driver|nvml>
  cause: The CUDA toolkit, or a part of it, is not installed or not on the path.
  fix: >-
    Install `cuda-toolkit` with its cuBLAS and NVML headers, and pass
    `-DCMAKE_CUDA_COMPILER=/usr/local/cuda/bin/nvcc`. With llamawright, correct or unset `llama_toolkit`.

- kind: vulkan-parts-missing
  match: |
    Could NOT find Vulkan (missing
    Vulkan_GLSLC_EXECUTABLE-NOTFOUND
    glslc<:|> <not found|command not found>
    package configuration file provided by 'SPIRV-Headers'
    <vulkan/vulkan|vulkan/vulkan_core|spirv>.<h|hpp><: No such file|' file not found>
  cause: The Vulkan build lacks its headers, its loader or the shader compiler.
  fix: >-
    Run `apt install libvulkan-dev glslc spirv-headers`, and configure an empty build folder. With llamawright,
    run `up`.

- kind: vulkan-too-old
  match: |
    ggml-vulkan*error:*<was not declared|does not name a type|has not been declared>
    ggml-vulkan*error:*<is not a member of|in namespace> 'vk
    ggml-vulkan*error: <unknown type name|use of undeclared identifier>
    ggml-vulkan*error:*vk::*has no member named
  cause: The Vulkan headers are older than this source needs.
  fix: &newer-vulkan >-
    Install newer `libvulkan-dev` and `glslc`, from LunarG's SDK or a newer system, and configure an empty build folder.
    With llamawright, you can also go back with `llama_ref`.

# Configuring tries extensions on purpose, so only an error in a real shader counts.
- kind: vulkan-too-old
  match: |
    cannot compile**<extension not supported|glslc: error>
  cause: glslc is too old for this source's shaders.
  fix: *newer-vulkan

- kind: rocm-too-old
  match: |
    At least ROCM/HIP V{version} is required
    error: <invalid target ID|unsupported HIP gpu architecture:|unknown target CPU> <'|>gfx#
  cause: This ROCm is too old for the source or for the GPU.
  fix: >-
    Install a current ROCm from AMD's repository, or build with `-DGGML_VULKAN=ON`. With llamawright, unset
    `llama_toolkit`, or set `llama_backend: vulkan`.

- kind: rocm-parts-missing
  match: |
    package configuration file provided by '<hip|hipblas|rocblas|hipblas-common|AMDDeviceLibs|amd_comgr|hsa-runtime64>'
    cannot find <ROCm device library|HIP runtime>
    Failed to find ROCm root directory
    does not contain the HIP runtime CMake package
    No CMAKE_HIP_COMPILER could be found
    <hip_runtime|hipblas|rocblas|rocwmma>.<h|hpp><: No such file|' file not found>
  cause: The build cannot find ROCm's development files.
  fix: >-
    Install those of HIP, hipBLAS and rocBLAS, and configure with `ROCM_PATH=/opt/rocm` and
    `HIPCXX=/opt/rocm/llvm/bin/clang`. With llamawright, correct or unset `llama_toolkit`.

- kind: stale-cmake-cache
  match: |
    <unrecognized command-line option|unrecognized command line option|Unknown option> '<-|--|>compress-mode
    CMakeCache.txt directory**is different than the directory
    does not match the <generator used previously|source '**used to generate cache>
    The CMAKE_<C|CXX|CUDA|HIP>_COMPILER: /**is not a full path to an existing compiler
    .so*needed by*missing and no known rule to make it
    No rule to make target '/<usr|opt>/
  cause: The build folder still holds paths or options from another compiler, toolkit or source.
  fix: Delete the build folder, and run `cmake -B build` with your options again. With llamawright, run `rebuild`.

- kind: build-option-removed
  match: |
    LLAMA_<CUBLAS|CUDA> is deprecated
    The Makefile build is deprecated
    Build system changed:
  unless: |
    Build files have been written
  cause: These build instructions are for an older llama.cpp.
  fix: >-
    Use CMake with `-DGGML_CUDA=ON`, `-DGGML_HIP=ON` or `-DGGML_VULKAN=ON`. With llamawright, set `llama_backend`,
    and take the option out of `llama_cmake_args`.

- kind: build-option-removed
  severity: slow
  match: |
    variables were not used by the project:**<LLAMA|GGML>_<HIPBLAS|CUBLAS|VULKAN|HIP>$
  cause: The source ignored the option that names the GPU backend, so the build may be for the CPU alone.
  fix: >-
    Use `-DGGML_CUDA=ON`, `-DGGML_VULKAN=ON` or `-DGGML_HIP=ON` (`-DGGML_HIPBLAS=ON` for ik_llama). With llamawright,
    set `llama_backend`.

- kind: build-tools-missing
  match: |
    No CMAKE_<C|CXX>_COMPILER could be found
    CMake was unable to find a build program
    <cmake|ninja>: <command not found|not found>
    CMake # or higher is required
    Could NOT find CURL
  cause: A build tool or a development package is missing or too old.
  fix: Run `apt install build-essential cmake ninja-build libssl-dev libcurl4-openssl-dev`. With llamawright, run `up`.
