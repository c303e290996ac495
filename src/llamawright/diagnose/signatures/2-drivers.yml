- kind: device-permission
  match: |
    /dev/<kfd|dri|nvidia|nvidiactl>*<Permission denied|Operation not permitted>
    <Permission denied|Operation not permitted>*/dev/<kfd|dri|nvidia|nvidiactl>
    Failed to initialize NVML: Insufficient Permissions
    is not member of '<render|video>' group
  cause: The process may not open the GPU's device node.
  fix: >-
    Run `usermod -aG render,video USER`, and log in again. A container needs `--device` and `--group-add` with the
    node's numeric group, and an LXC `gid=` on its `dev` line. With llamawright, run `up`; people go in `llama_users`.

- kind: device-permission
  match: |
    <Unable to find group|unable to find group|looking up supplemental groups*group> <render|video>
    status=216/GROUP
  cause: A group that the service or container asks for does not exist there.
  fix: Give the GPU's group by number, from `stat -c %g /dev/dri/renderD128`. With llamawright, run `up`.

- kind: device-permission
  match: |
    Failed to initialize NVML: <Unknown Error|GPU access blocked by the operating system>
    nvidia-container-cli*<failed to add device rules|bpf_prog_query>
  cause: The container's cgroup does not let it use the NVIDIA devices.
  fix: >-
    Start it with `--device nvidia.com/gpu=all`; inside an LXC, run
    `nvidia-ctk config --in-place --set nvidia-container-cli.no-cgroups`. With llamawright, run `up`.

- kind: nvidia-version-mismatch
  match: |
    Driver/library version mismatch
    NVRM: API mismatch
  cause: NVIDIA's libraries and the loaded kernel module are of different versions.
  fix: >-
    Reboot; in a container, install the libraries of the version in `/proc/driver/nvidia/version`. With llamawright,
    run `up --reboot`, and set `llama_hold_driver: true`.

- kind: nvidia-version-mismatch
  match: |
    system has unsupported display driver / cuda driver combination
    forward compatibility was attempted on non supported HW
  cause: The libcuda that was loaded, often the one from cuda-compat, is not the kernel module's.
  fix: >-
    Remove cuda-compat, or take `/usr/local/cuda/compat` out of `LD_LIBRARY_PATH` and `ld.so.conf.d`; after a
    driver upgrade, reboot. With llamawright, run `up --reboot`.

- kind: nvidia-module-missing
  match: |
    nvidia*Key was rejected by service
  cause: Secure Boot refuses NVIDIA's module, whose key is not enrolled.
  fix: Run `mokutil --import /var/lib/dkms/mok.pub` and reboot, or turn Secure Boot off.

- kind: nvidia-module-unsuited
  match: |
    installed in this system is not supported by <open|the>
    is not supported by open nvidia.ko
    NVRM:*Legacy drivers
  cause: This NVIDIA driver does not support the GPU.
  fix: Before Turing, install the proprietary module of branch 580 or older. With llamawright, run `up --reboot`.

- kind: nvidia-module-unsuited
  match: |
    requires use of the NVIDIA open kernel modules
  cause: This GPU works only with NVIDIA's open module.
  fix: Install `nvidia-open`, and reboot. With llamawright, run `up --reboot`.

- kind: nvidia-module-missing
  match: |
    NVRM:*is already bound to {driver}
    NVRM: The NVIDIA probe routine was not called
  cause: The GPU is held by {driver=another driver}, so NVIDIA's module cannot take it.
  fix: >-
    Block that driver in `/etc/modprobe.d`, run `update-initramfs -u`, and reboot. With llamawright, run
    `up --reboot`.

- kind: nvidia-module-missing
  match: |
    couldn't communicate with the NVIDIA driver
    Module nvidia<|-current> not found
    could not insert 'nvidia<|_current>'
    <NVML|nvml error>: driver not loaded
    Bad return status for module build**nvidia
  follows: [nvidia-*]
  cause: NVIDIA's kernel module is not loaded, often because it was not built for this kernel.
  fix: >-
    Run `apt install linux-headers-$(uname -r)`, `dkms autoinstall` and `modprobe nvidia`. With llamawright, run
    `up --reboot`.

- kind: gpu-hardware
  match: |
    fallen off the bus
    NVRM: Xid (*): <48|62|64|74|79|95|140>,
    uncorrectable ECC error encountered
    Unable to determine the device handle for GPU
    NVRM:*RmInitAdapter failed
  follows: [nvidia-module-*]
  cause: The GPU stopped answering, or reported a hardware fault.
  fix: Turn the machine off and on, check the card's power, slot and cooling, and try a lower `nvidia-smi -pl`.

- kind: gpu-firmware-missing
  match: |
    <Direct firmware load for|failed to load> amdgpu/**<Fatal error during GPU init|early_init of IP block>
    amdgpu*Fatal error during GPU init
  cause: amdgpu could not start the GPU, usually for want of firmware or of a newer kernel.
  fix: Install a newer `firmware-amd-graphics` or `linux-firmware`, and reboot. With llamawright, run `up --reboot`.

- kind: nvidia-uvm-missing
  match: |
    /dev/nvidia-uvm*<No such file|does not exist|not found>
    <could not insert|Module> <'|>nvidia<_|->uvm<'| not found>
    failed to initialize CUDA: <unknown error|initialization error>
  follows: [nvidia-*, gpu-hardware, device-permission]
  cause: CUDA cannot start, most likely because the nvidia-uvm module or its device node is missing or stuck.
  fix: >-
    On the host, run `nvidia-modprobe -c 0 -u` before the service or container starts; after a suspend, run
    `rmmod nvidia_uvm` first. With llamawright, run `up`.

- kind: container-gpu
  match: |
    unresolvable CDI devices
    failed to stat CDI host device
    <cannot stat|error mounting|failed to fulfil mount request>*<nvidia|libnvidia|libcuda>*no such file
    CDI device injection failed
  follows: [nvidia-*]
  cause: The CDI file that describes the GPU is missing, or was written for another driver.
  fix: Run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`. With llamawright, run `up`.

- kind: container-gpu
  match: |
    could not select device driver
    unknown or invalid runtime name: nvidia
    failed to discover GPU vendor from CDI
    nvidia-container-runtime<|-hook>*executable file not found
  cause: The container engine is not set up for NVIDIA's GPUs.
  fix: >-
    Install `nvidia-container-toolkit`, run `nvidia-ctk runtime configure --runtime=docker`, and restart Docker.
    With llamawright, run `up`.

- kind: lxc-too-old-for-docker
  match: |
    open sysctl net.ipv4.ip_unprivileged_port_start file*permission denied
  cause: The AppArmor profile of this LXC's host is older than Docker's runc, and stops every container.
  fix: Upgrade the Proxmox node, for its `lxc-pve`, and restart the LXC. Do not turn AppArmor off.

- kind: apt-sources-clash
  match: |
    Conflicting values set for option Signed-By regarding source
  cause: apt has one repository twice, with two copies of its key, and so does nothing.
  fix: Remove one of the two from /etc/apt/sources.list.d. With llamawright, run `up`.

- kind: device-missing
  match: |
    /dev/<kfd|dri>*<No such file or directory|does not exist>
    adding custom device '/dev/*no such file
    ROCk module is NOT <loaded|live>
  follows: [nvidia-*, container-gpu, gpu-firmware-missing]
  cause: A device node of the GPU is not there.
  fix: >-
    Check `ls /dev/dri /dev/kfd` on the host, and run `modprobe amdgpu` if they are missing; a container needs
    `--device /dev/dri --device /dev/kfd`. With llamawright, run `up`.

- kind: nvidia-libraries-missing
  match: |
    <libcuda|libnvidia-ml>.so<|.1>: cannot open shared object
    CUDA driver is a stub library
    couldn't find libnvidia-ml.so
    The NVIDIA Driver was not detected
  cause: The NVIDIA driver's own libraries are missing, or the toolkit's stubs hide them.
  fix: >-
    Install the driver's libcuda, and keep `stubs` out of `LD_LIBRARY_PATH`; a container needs `--gpus all`. With
    llamawright, run `up`.

- kind: nvidia-driver-too-old
  match: |
    CUDA driver version is insufficient for CUDA runtime version
    PTX was compiled with an unsupported toolchain
    API call is not supported in the installed CUDA driver
    unsatisfied condition: cuda
  follows: [nvidia-*]
  cause: The NVIDIA driver is missing, or older than the CUDA toolkit that made this build.
  fix: >-
    Upgrade the driver, or build with a toolkit no newer than `nvidia-smi` shows. With llamawright, run
    `upgrade --driver`, or set `llama_toolkit`.

- kind: gpu-busy
  match: |
    <device(s) is/are|devices are> busy or unavailable
  follows: [gpu-hardware]
  cause: Another process has the GPU to itself.
  fix: Stop the one that `nvidia-smi` lists, or run `nvidia-smi -c DEFAULT`. With llamawright, set `stop_units`.

- kind: gfx-kernels-missing
  match: |
    rocBLAS error:**for GPU arch : {gfx}
    rocBLAS error:*<TensileLibrary|Tensile host>
    hipErrorNoBinaryForGpu
    <ROCm|HIP> error: <invalid device function|no kernel image is available|device kernel image is invalid>
    CUDA error: invalid device function**<hipGetLastError|ROCm>
    no device code compatible with HIP arch
    HSA_STATUS_ERROR_INVALID_ISA
  cause: rocBLAS or this build has no kernels for {gfx=this GPU}.
  fix: >-
    Build for a target that rocBLAS has, and claim to be it: for gfx1103, `-DGPU_TARGETS=gfx1102` and
    `HSA_OVERRIDE_GFX_VERSION=11.0.2`. With llamawright, unset `llama_gpu_archs`, or set `llama_backend: vulkan`.

- kind: cuda-kernels-missing
  match: |
    no kernel image is available for execution on the device
    no device code compatible with CUDA arch
    CUDA error: <invalid device function|device kernel image is invalid|named symbol not found>
  follows: [gfx-kernels-missing]
  cause: This build has no code for the GPU's architecture, or has it packed in a way that the driver cannot read.
  fix: >-
    Build again with `-DCMAKE_CUDA_ARCHITECTURES=native`, and for a driver before 550 with
    `-DGGML_CUDA_COMPRESSION_MODE=default`. With llamawright, correct or unset `llama_gpu_archs`, and run `up`.

- kind: gpu-not-found
  match: |
    no CUDA-capable device is detected
    CUDA error: invalid device ordinal
  follows: &no-driver [nvidia-*, device-*, container-gpu, gpu-hardware, gpu-firmware-missing]
  cause: CUDA does not see the GPU.
  fix: >-
    Check `nvidia-smi` as the same user, `CUDA_VISIBLE_DEVICES`, and a unit's `PrivateDevices`; a container needs
    `--gpus all`. With llamawright, run `up`.

- kind: gpu-not-found
  match: |
    no ROCm-capable device is detected
    hipErrorNoDevice
  follows: *no-driver
  cause: ROCm does not see the GPU.
  fix: >-
    Check `rocminfo` as the same user, who needs `/dev/kfd`, `/dev/dri` and the `render` group. With llamawright,
    run `up`.

- kind: gpu-not-found
  match: |
    failed to initialize <CUDA|ROCm>:
    CUDA error: system not yet initialized
  follows: [nvidia-*, device-*, container-gpu, gpu-*]
  cause: The GPU's runtime could not start.
  fix: Check `nvidia-smi` or `rocminfo`, and `dmesg`; NVSwitch needs `nvidia-fabricmanager`. With llamawright, run `up`.

- kind: vulkan-driver
  match: |
    ggml_vulkan: <No devices found|Found 0 Vulkan devices|Error: No devices found|Error: Vulkan 1.2 required>
    ggml_vulkan: device*does not support 16-bit storage
    <ErrorIncompatibleDriver|IncompatibleDriverError>
    vkCreateInstance<: Found no drivers| failed with ERROR_INCOMPATIBLE_DRIVER>
    Failed to detect any valid GPUs
  follows: *no-driver
  cause: Vulkan has no driver that works for this GPU.
  fix: >-
    Install a current `mesa-vulkan-drivers`, and check `vulkaninfo --summary`. A container needs `/dev/dri`, or for
    NVIDIA `libglvnd0`, `libegl1` and `NVIDIA_DRIVER_CAPABILITIES=all`. With llamawright, run `up`.
