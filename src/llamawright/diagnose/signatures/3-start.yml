- kind: illegal-instruction
  match: |
    Illegal instruction<$| (core dumped)| *llama>
    <status=4/ILL|signal=ILL|signal SIGILL|SIGILL: illegal|Signal: 4 (ILL)>
    <llama|llamawright>*trap invalid opcode
    trap invalid opcode*<libggml|libllama|llama>
    <exited with code 132|Exited (132)|code=exited, status=132>
  cause: The program was compiled for a CPU with instructions that this one lacks.
  fix: >-
    Compile on this machine, or with `-DGGML_NATIVE=OFF`; give a VM the CPU type `host`. With llamawright, run
    `rebuild`.

- kind: library-stale
  match: |
    <llama|libllama|ggml|libggml|libmtmd>*undefined symbol
    undefined symbol: <ggml|llama|gguf|mtmd>_
    failed to initialize backend from*incompatible API version
  cause: The program loaded a library from another build.
  fix: >-
    Find the old copy with `ldd`, often in `/usr/local/lib`; delete it, and run `ldconfig`. With llamawright, run
    `rebuild`.

- kind: library-stale
  match: |
    version '<GLIBC|GLIBCXX|CXXABI>_#' not found
  cause: The program was built on a newer system than this one.
  fix: Compile it on this system. With llamawright, unset `llama_build_host`, and run `rebuild`.

- kind: library-missing
  match: |
    error while loading shared libraries: {library}
    failed to load*libggml*: {library}: cannot open shared object
  follows: [nvidia-libraries-missing]
  cause: The loader cannot find {library}.
  fix: >-
    Install its package or add its folder to `LD_LIBRARY_PATH`; `-DBUILD_SHARED_LIBS=OFF` builds the engine's own
    into the program. With llamawright, run `up`.

- kind: flag-removed
  match: |
    error: <invalid|unknown> argument: --<mmap|no-mmap|mlock|direct-io|no-direct-io>$
  cause: This engine no longer has the separate flags for mapping and locking, or never had this one.
  fix: >-
    For llama.cpp, use `--load-mode` with `mmap`, `none`, `mlock` or `dio`. With llamawright, take the flag out of
    `extra_args`, and set `load_mode` or `llama_memlock`.

- kind: flag-removed
  match: |
    argument '{flag}': the argument has been removed. use {new} or
    <argument|variable> '{flag}': the argument has been removed
  cause: The engine has dropped {flag}.
  fix: Use {new=the flag that the message names} in its place. With llamawright, correct `extra_args`.

- kind: flag-value
  match: |
    <unknown|unkown> value for --flash-attn
    argument '<-fa|--flash-attn>': expected value
    invalid parameter for argument: <-fa|--flash-attn>
  cause: The flag for flash attention needs a value in this version.
  fix: Pass `-fa on` or `-fa off`. With llamawright, take it out of `extra_args`, and set `flash_attention`.

- kind: flag-value
  match: |
    <Unsupported|Invalid> cache type: {type}
  cause: This engine has no cache type {type}.
  fix: Give `-ctk` and `-ctv` a type that `--help` lists, as `q8_0`. With llamawright, correct `kv_cache`.

- kind: gpu-not-found
  match: |
    invalid device: {device}
    ggml_vulkan: Invalid device index
    invalid value for main_gpu
    <CUDA|Vulkan># backend not available
  follows: [nvidia-*, device-*, vulkan-driver, library-*]
  cause: The engine does not see {device=the device that was named}.
  fix: >-
    Use a name from llama.cpp's `--list-devices`, or from the start of ik_llama's log; if there is none, check the
    driver. With llamawright, run `up`.

- kind: flag-unknown
  match: |
    error: <invalid|unknown> argument: {flag}
  follows: [flag-removed]
  cause: This engine does not know the argument {flag}, which may belong to another version or fork.
  fix: Remove it, or find its new spelling in `llama-server --help`. With llamawright, correct `extra_args`.

- kind: flag-value
  match: |
    error while handling <argument|environment variable> '{flag}'
    error: invalid parameter for argument: {flag}
  follows: [flag-*, gpu-not-found]
  cause: The engine refuses the value of {flag}.
  fix: See what it takes in `llama-server --help`. With llamawright, correct `extra_args` or `env`.

- kind: flag-clash
  match: |
    cannot be used with --fit
  cause: ik_llama cannot fit a model whose tensors are also placed by hand.
  fix: >-
    Drop `--fit`, or else `--n-cpu-moe` and `-ot`. With llamawright, take these out of `extra_args`, and set `cpu_moe`
    or `tensor_overrides`.

- kind: flag-clash
  match: |
    <V cache quantization|quantized V cache> requires flash_attn
    quantized V cache was requested, but this requires Flash Attention
  cause: A quantised V cache needs flash attention, which is off.
  fix: >-
    Pass `-fa on`, or `-ctv f16`. With llamawright, set `flash_attention: true`, or `kv_cache: q8_0/f16`.

- kind: flag-clash
  match: |
    cache type*does not divide n_embd_head
    model does not support different K*cache types
    Unsupported KV type combination
    K cache * coupled with V cache * is not a supported combination
  cause: This model or build cannot use these cache types.
  fix: Pass `-ctk f16 -ctv f16`, or try `q8_0` for both. With llamawright, change `kv_cache`.

- kind: flag-clash
  match: |
    MoE cache is too small
  cause: The cache of experts cannot hold even those of one token.
  fix: Raise `--moe-cache-mib`, or leave it out. With llamawright, raise or unset `expert_cache`.

- kind: flag-clash
  match: |
    context type MTP requested but model
  cause: Drafting with MTP needs layers that this model's file lacks.
  fix: Use a file that has them, or draft in another way. With llamawright, take `mtp` out of `speculative`.

- kind: flag-clash
  match: |
    err: speculative decode is not supported by multimodal
  cause: ik_llama cannot have both a draft model and a projector.
  fix: Drop `-md` or `--mmproj`. With llamawright, unset `draft_model` or `vision_projector`.

- kind: model-template
  match: |
    chat template parsing error
  cause: The engine cannot read the chat template.
  fix: >-
    Update the engine, or give another with `--chat-template-file`. With llamawright, run `upgrade`, or put that flag
    in `extra_args`.

- kind: port-in-use
  match: |
    couldn't bind <HTTP|to> server socket*port<: |=>{port}
    couldn't bind <HTTP|to> server socket
    Bind for*:{port} failed: port is already allocated
    <listen tcp|rootlessport|failed to bind host port|cannot listen on the TCP port>*address already in use
  cause: Port {port=of the server} is taken, or the address is not one of this machine's.
  fix: >-
    See who has it with `ss -ltnp`, and stop that, or change `--port` or `--host`. With llamawright, change `port`
    or `listen`.

- kind: cache-folder
  match: |
    Failed to <determine HF|create> cache directory
  cause: The server has no cache folder that it can use, as happens in a unit with no home.
  fix: Set `LLAMA_CACHE` and `HF_HUB_CACHE` to a folder that it may write. With llamawright, put them in `env`.

- kind: model-architecture
  match: |
    <unknown|unsupported> model architecture: '{name}'
    unknown <pre-tokenizer|projector> type: <'|>{name}
    error loading model*unknown architecture
    unknown model architecture
  unless: |
    unknown model architecture: 'clip'
  cause: This build does not know {name=this kind of model}, which is newer than it or needs another fork.
  fix: Run `git pull`, and build again. With llamawright, run `upgrade`, or change `llama_engine`.

- kind: model-is-projector
  match: |
    CLIP cannot be used as main model
    unknown model architecture: 'clip'
  cause: The file is a vision projector, and no model by itself.
  fix: Pass it with `--mmproj`, and the model with `-m`. With llamawright, set `vision_projector`.

- kind: model-projector
  match: |
    mismatch between text model * and mmproj
    failed to open GGUF file**failed to load multimodal model
  cause: The vision projector is missing, or was made for another model.
  fix: Give `--mmproj` the file that was published with this model. With llamawright, correct `vision_projector`.

- kind: model-tensor-type
  match: |
    has invalid ggml type
    llama_model_loader: unknown type**failed to load model
    type*REMOVED, use
    but this software only supports up to version
    GGUFv1 is no longer supported
  cause: The file has a quantisation or a format that this engine does not read.
  fix: >-
    Use a common quant such as Q4_K_M, or the fork that made the file, often ik_llama. With llamawright, change
    `model` or `llama_engine`.

- kind: model-unreadable
  match: |
    failed to open*.gguf*Permission denied
  cause: The server's user may not read the model.
  fix: Run `chmod a+r` on the file, and check its folders with `namei -l` and a unit's `ProtectHome`.

- kind: model-split
  match: |
    failed to load GGUF split from {file}
    failed to open*-of-#*No such file
    invalid split <count|file>
    incomplete model: # split
  follows: [model-unreadable, model-tensor-type]
  cause: A part of the split model is missing, renamed or damaged.
  fix: >-
    Put every part in one folder, named as published, and fetch {file=the one in the message} again. With llamawright,
    set `model` to `owner/repo:QUANT`, which gets them all.

- kind: model-split
  match: |
    model must be loaded with the first split
  cause: The file that was named is not the split model's first part.
  fix: Pass the one with `-00001-of-` in its name to `-m`. With llamawright, `model` takes any part.

- kind: model-damaged
  match: |
    invalid magic <characters|number>
  cause: The file is not a GGUF; it may be a web page, a Git LFS pointer or an older format.
  fix: &download-again >-
    Download it again, and compare `sha256sum` with the published one. With llamawright, set `model` to
    `owner/repo:QUANT`, which is checked.

- kind: model-damaged
  match: |
    data is not within the file bounds
    corrupted model: # tensors expected
    gguf_init*failed to read <magic|header|key-value pairs|tensor>
    error loading model*<unexpectedly reached end of file|invalid data|Bad tensors>
    exceeds remaining file size
  follows: [model-tensor-type]
  cause: The model's file is cut short or damaged.
  fix: *download-again

- kind: model-mismatch
  match: |
    error loading model*<missing tensor|wrong number of tensors|has wrong shape|key not found in model>
    error loading model*tensor '*' not found
  follows: [model-*]
  cause: The model's tensors or keys are not those that this build expects, so one is newer than the other.
  fix: Update the engine, and get a recent conversion of the model. With llamawright, run `upgrade`, or change `model`.

- kind: model-missing
  match: |
    failed to open GGUF file '{file}'
    failed to open <'|>{file}<'|>: <'|>No such file or directory**<failed to load|error loading> model
    gguf_init*failed to open
    failed to open*.gguf*No such file
  follows: [model-*]
  cause: There is no model at {file=the path that was given}.
  fix: Give `-m` the full path, and check that its disk or volume is mounted. With llamawright, correct `model`.
