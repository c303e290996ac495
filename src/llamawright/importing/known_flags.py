"""What import must know of the engines' flags, beyond those that our settings stand for."""

from ..core.engines.flags import FIT, FLAGS, GUARDED, RECORDED, SECRET


def _flags(text: str) -> list[str]:
    return text.split()


# Other spellings that a setting can take over, but that `extra_args` may hold beside it
_ALSO = {
    "draft_model": _flags("-hfd -hfrd --hf-repo-draft --spec-draft-hf"),
    "vision_projector": _flags("-mmu --mmproj-url"),
    "load_mode": _flags("-ndio --no-direct-io"),
    "huge_pages": _flags("-thp --transparent-huge-pages"),
    "draft_min": _flags("--draft-min --draft-n-min"),
    "fit": FIT,
}
KEY_OF = {flag: key for table in (RECORDED, FLAGS, _ALSO) for key, flags in table.items() for flag in flags}

IK_ONLY = _flags("""
    -khad --k-cache-hadamard -vhad --v-cache-hadamard -rtr --run-time-repack --fit-margin --spec-stage --spec-autotune
    -mtp --multi-token-prediction -no-mtp -mtprot --mtp-requantize-output-tensor -mla --mla-use -amb
    --attention-max-batch -fmoe --fused-moe -no-fmoe --no-fused-moe -no-fug --no-fused-up-gate -no-mmad
    --no-fused-mul-multiadd -ser --smart-expert-reduction -ger --grouped-expert-routing -thp --transparent-huge-pages
    -mqkv --merge-qkv -muge --merge-up-gate-experts -gr --graph-reuse -no-gr --no-graph-reuse -grt --graph-reduce-type
    -no-fa --no-flash-attn -no-ooae --no-offload-only-active-experts -op --offload-policy -cuda --cuda-params -rcache
    --rope-cache -sas --scheduler-async -smgs --split-mode-graph-scheduling -smf16 --split-mode-f16 -smf32
    --split-mode-f32 --max-gpu -vq --validate-quants -wb --warmup-batch -wgt --worst-graph-tokens -mea --max-extra-alloc
    -fdn --fused-delta-net -crs --cache-ram-similarity -cram-n-min --cache-ram-n-min --ctx-checkpoints-interval
    --ctx-checkpoints-tolerance --reasoning-tokens -ctk-first -ctk-last -ctv-first -ctv-last --cache-type-k-first
    --cache-type-k-last --cache-type-v-first --cache-type-v-last -draft --draft-params --minilog --sql-save-file
""")
_FOR_A_TERMINAL = _flags("""
    -p --prompt -f --file -sys --system-prompt -sysf -ins --instruct -i --interactive -if --interactive-first -cnv
    --conversation -no-cnv --no-conversation -st --single-turn -co --color -mli --multiline-input --in-prefix
    --in-suffix --in-prefix-bos --simple-io --display-prompt --no-display-prompt --verbose-prompt --show-timings
    --no-show-timings -cml --chatml --image --audio --video
""")
DROPPED = {
    **dict.fromkeys(_FOR_A_TERMINAL, "it is for a chat in the terminal, not for a server"),
    **dict.fromkeys(_flags("--prompt-cache --prompt-cache-all --prompt-cache-ro"), "no server reads that file"),
    **dict.fromkeys(_flags("--models-dir --models-preset --models-max"), "a service has one model"),
    **dict.fromkeys(_flags("-h --help --version --list-devices --dry-run"), "the server would exit at once"),
    **dict.fromkeys(_flags("-fmoe --fused-moe"), "ik_llama now does that by default, and rejects the flag"),
    **dict.fromkeys(_flags("--jinja"), "the model's own template is always used"),
    **dict.fromkeys(_flags("--log-disable"), "llamawright reads the log to check the service"),
    **{
        flag: f"it {danger}. If you mean that, set `{key}: true` and put it in `extra_args`"
        for key, (flags, danger) in GUARDED.items()
        for flag in flags
    },
}
GONE_FROM_LLAMA_CPP = _flags("-dt --defrag-thold -cd --ctx-size-draft --tfs --penalize-nl --log-format")

# Their value is free text, which may itself look like a flag.
TAKE_TEXT = _flags("""
    -a --alias --chat-template --grammar --reasoning-budget-message --dry-sequence-breaker -r --reverse-prompt
    -p --prompt -sys --system-prompt --in-prefix --in-suffix --api-key --hf-token -hft -draft --draft-params
""")
NAMED = {*KEY_OF, *IK_ONLY, *DROPPED, *GONE_FROM_LLAMA_CPP, *TAKE_TEXT, *SECRET}
NAMED |= {*_flags("-ts -sm -mg -dev -cb -nocb -kvu -nkvo -lv -to -sp -ngld -devd -ctkd -ctvd -ctxcp -it")}

# LLAMA_ARG_X is --x, but for these.
FLAG_OF_VARIABLE = {
    "BATCH": "--batch-size",
    "UBATCH": "--ubatch-size",
    "N_PARALLEL": "--parallel",
    "MODEL_ALIAS": "--alias",
    "DIO": "--direct-io",
    "STATIC_PATH": "--path",
    "ROPE_SCALING_TYPE": "--rope-scaling",
    "CHECKPOINT_MIN_SPACING_NT": "--checkpoint-min-step",
    "ENDPOINT_METRICS": "--metrics",
    "ENDPOINT_PROPS": "--props",
    "ENDPOINT_SLOTS": "--slots",
    "THINK": "--reasoning-format",
    "THINK_BUDGET": "--reasoning-budget",
    "THINK_BUDGET_MESSAGE": "--reasoning-budget-message",
    "SPEC_DRAFT_HF_REPO": "--hf-repo-draft",
    "SPEC_DRAFT_CACHE_TYPE_K": "--cache-type-k-draft",
    "SPEC_DRAFT_CACHE_TYPE_V": "--cache-type-v-draft",
}
# As variables these are true or false, and as flags they take no value. The first kind has a --no- form.
TWO_WAY_SWITCHES = _flags("""
    --kv-unified --cache-idle-slots --context-shift --perf --kv-offload --repack --cont-batching --mmproj-auto
    --mmproj-offload --cors-credentials --ui --webui --cache-prompt --slots --models-autoload --jinja --mmap --direct-io
    --reasoning-preserve --skip-chat-parsing --prefill-assistant --log-prefix --log-timestamps
    --spec-draft-backend-sampling
""")
ONE_WAY_SWITCHES = _flags("""
    --swa-full --backend-sampling --cpu-moe --reuse-port --ui-mcp-proxy --webui-mcp-proxy --agent --connect --embeddings
    --ui-mcp-proxy-allow-private-urls --allow-unauthenticated-tools --reranking --metrics --props --log-jsonl --offline
    --media-allow-private-urls --spec-draft-cpu-moe --mlock --k-cache-hadamard --v-cache-hadamard
""")
