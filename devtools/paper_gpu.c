// A ggml backend that llama.cpp can budget for, but not run on. It takes work and sizes tensors as CUDA's does.
#include <stdlib.h>

#include "ggml-backend-impl.h"

enum { CARDS = 2 };
static const char * names[CARDS] = {"Paper0", "Paper1"};
static struct ggml_backend_device devices[CARDS];
static struct ggml_backend_buffer_type memories[CARDS];

static const char * memory_name(ggml_backend_buffer_type_t self) { return names[self - memories]; }
static size_t alignment(ggml_backend_buffer_type_t self) { return 128; }
static ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t self, size_t size) { return NULL; }

// Flash attention works on f16 copies of a quantised cache.
static size_t tensor_size(ggml_backend_buffer_type_t self, const struct ggml_tensor * tensor) {
    size_t size = ggml_nbytes(tensor);
    if (tensor->op == GGML_OP_FLASH_ATTN_EXT) {
        const struct ggml_tensor * k = tensor->src[1], * v = tensor->src[2];
        if (k->type != GGML_TYPE_F16) size += 2 * ggml_nelements(k);
        if (v->type != GGML_TYPE_F16 && v->view_src != k->view_src) size += 2 * ggml_nelements(v);
    }
    return size;
}

static const char * backend_name(ggml_backend_t self) { return names[self->device - devices]; }
static void backend_free(ggml_backend_t self) { free(self); }

static ggml_backend_t start(ggml_backend_dev_t self, const char * parameters) {
    static ggml_guid guid = {1};
    ggml_backend_t backend = malloc(sizeof *backend);
    *backend = (struct ggml_backend){
        .guid = &guid, .iface = {.get_name = backend_name, .free = backend_free}, .device = self};
    return backend;
}

static const char * device_name(ggml_backend_dev_t self) { return names[self - devices]; }
static void sizes(ggml_backend_dev_t self, size_t * free, size_t * total) { *free = *total = (size_t) 1 << 40; }
static enum ggml_backend_dev_type type(ggml_backend_dev_t self) { return GGML_BACKEND_DEVICE_TYPE_GPU; }
static ggml_backend_buffer_type_t memory_of(ggml_backend_dev_t self) { return &memories[self - devices]; }
static bool supports(ggml_backend_dev_t self, const struct ggml_tensor * op) { return true; }
static bool reaches(ggml_backend_dev_t self, ggml_backend_buffer_type_t other) { return other == memory_of(self); }

static void properties(ggml_backend_dev_t self, struct ggml_backend_dev_props * props) {
    *props = (struct ggml_backend_dev_props){.name = device_name(self), .description = "Paper", .type = type(self)};
    sizes(self, &props->memory_free, &props->memory_total);
}

// A large batch is worth copying weights from RAM for.
static bool borrows(ggml_backend_dev_t self, const struct ggml_tensor * op) {
    bool by_token = op->op == GGML_OP_MUL_MAT_ID || op->op == GGML_OP_ROPE;
    int64_t batch = op->op == GGML_OP_MUL_MAT ? op->ne[1] : by_token ? op->ne[2] : ggml_nrows(op);
    return op->op != GGML_OP_GET_ROWS && batch >= 32;
}

static const char * registry_name(ggml_backend_reg_t self) { return "Paper"; }
static size_t device_count(ggml_backend_reg_t self) { return CARDS; }
static ggml_backend_dev_t device_at(ggml_backend_reg_t self, size_t index) { return &devices[index]; }

static struct ggml_backend_reg registry = {
    .api_version = GGML_BACKEND_API_VERSION,
    .iface = {.get_name = registry_name, .get_device_count = device_count, .get_device = device_at},
};

ggml_backend_reg_t ggml_backend_init(void) {
    for (int card = 0; card < CARDS; card++) {
        memories[card] = (struct ggml_backend_buffer_type){
            .iface = {.get_name = memory_name, .alloc_buffer = allocate, .get_alignment = alignment,
                      .get_alloc_size = tensor_size},
            .device = &devices[card],
        };
        devices[card] = (struct ggml_backend_device){
            .iface = {.get_name = device_name, .get_description = device_name, .get_memory = sizes, .get_type = type,
                      .get_props = properties, .init_backend = start, .get_buffer_type = memory_of,
                      .supports_op = supports, .supports_buft = reaches, .offload_op = borrows},
            .reg = &registry,
        };
    }
    return &registry;
}
