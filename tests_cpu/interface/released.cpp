// What programs built against a release depend on, and symbols.txt cannot show: C prototypes,
// numbers, layouts and inline members. Compiling is the test. Lines may be added, never changed.
// plugins/names.cpp does the same for the macros.
#include <ops/declarable/CustomOperations.h>

namespace nd4j {
namespace {

template <class Expected, class Actual>
constexpr bool is(Actual* /*function*/) {
  return std::is_same_v<Expected, Actual>;
}

using Allocating = int(const char*, const DLTensor*, size_t, const ndops_args*, DLManagedTensor**,
                       size_t, size_t*);
using Versioned = DLManagedTensorVersioned;
static_assert(is<int(const char*, Versioned* const*, size_t, const ndops_args*, Versioned**, size_t,
                     size_t*)>(ndops_evaluate_versioned));
static_assert(is<int(const char*, Versioned* const*, size_t, const ndops_args*, Versioned* const*,
                     size_t)>(ndops_execute_versioned));
static_assert(is<Allocating>(ndops_evaluate) && is<Allocating>(ndops_output_shapes));
static_assert(is<int(const char*, const DLTensor*, size_t, const ndops_args*, const DLTensor*,
                     size_t)>(ndops_execute));
static_assert(is<int(const char*)>(ndops_load_plugin));
static_assert(is<const char*()>(ndops_last_error) && is<const char*()>(ndops_version));
static_assert(is<size_t()>(ndops_op_count) && is<const char*(size_t)>(ndops_op_name));
static_assert(is<size_t()>(ndops_threads) && is<void(size_t)>(ndops_set_threads));
static_assert(is<int(const char*, const char**)>(ndops_backend));

static_assert(sizeof(ndops_args) == 56 && offsetof(ndops_args, n_i) == 8 &&
              offsetof(ndops_args, t) == 16 && offsetof(ndops_args, n_t) == 24 &&
              offsetof(ndops_args, b) == 32 && offsetof(ndops_args, n_b) == 40 &&
              offsetof(ndops_args, stream) == 48);
static_assert(NDOPS_OK == 0 && NDOPS_BAD_INPUT == 1 && NDOPS_BAD_SHAPE == 2 &&
              NDOPS_BAD_RANK == 3 && NDOPS_BAD_PARAMS == 4 && NDOPS_BAD_OUTPUT == 5 &&
              NDOPS_VALIDATION == 20 && NDOPS_BAD_ARGUMENTS == 34 && NDOPS_KERNEL_FAILURE == 50 &&
              NDOPS_UNKNOWN_OP == 100 && NDOPS_OUT_OF_MEMORY == 101 &&
              NDOPS_BACKEND_UNAVAILABLE == 102);
static_assert(BOOL == 0 && INT8 == 1 && INT16 == 2 && INT32 == 3 && INT64 == 4 && UINT8 == 5 &&
              UINT16 == 6 && UINT32 == 7 && UINT64 == 8 && HALF == 9 && BFLOAT16 == 10 &&
              FLOAT32 == 11 && DOUBLE == 12 && COMPLEX64 == 13 && COMPLEX128 == 14 &&
              FLOAT8_E4M3FN == 15 && FLOAT8_E5M2 == 16 && FLOAT8_E4M3FNUZ == 17 &&
              FLOAT8_E5M2FNUZ == 18 && FLOAT8_E8M0FNU == 19 && ANY == 255);
static_assert(Device::CPU == 0 && Device::CUDA == 1 && reduce::CountNonZero == 0 &&
              reduce::CountZero == 1);

// Inline code in callers and plug-ins reads these objects.
static_assert(NDOPS_PLUGIN_ABI == 1 && sizeof(detail::Part) == 72 && sizeof(detail::Library) == 16);
static_assert(sizeof(Dims) == 88 && sizeof(Device) == 16 && sizeof(Shape) == 96 &&
              sizeof(NDArray) == 240);
static_assert(sizeof(Status) == 40 && sizeof(ResultSet) == 1024 && sizeof(Context) == 120 &&
              sizeof(ops::OpDescriptor::Form) == 64);

template <class Array, class Results, class Block>
concept HasReleasedMembers = requires(Array x, Results results, Block& block, Dims dims) {
  x.buffer(), x.dataType(), x.sizeOfT(), x.shapeInfo().type, x.shapeInfo().lengths, x.lengths(),
      x.strides();
  x.device().kind, x.device().id, x.device().stream;
  x.rankOf(), x.lengthOf(), x.isScalar(), x.isEmpty(), x.isContiguous(), x.isSameShape(x),
      x.isSameShape(&x);
  x.template e<float16>(0), x.p(0, std::complex<float>());
  NDArrayFactory::create<bfloat16>('c', dims), NDArrayFactory::create(1.0);
  results.ok(), results.status(), results.message(), results.size(), results == Status::OK();
  block.width(), block.numI(), block.numT(), block.numB();
  dims.size(), dims.empty(), dims[0], dims.back(), dims.begin(), dims.end(), dims.push_back(1),
      dims.pop_back();
  Error(0, "").status();
};
static_assert(HasReleasedMembers<NDArray, ResultSet, Context>);

// Plug-ins and callers also fill these for the library to read.
static_assert(sizeof(ops::DeclarableOp) == 8 && sizeof(LaunchContext) == 24 &&
              sizeof(detail::ElementLoop) == 24 && sizeof(detail::RangeLoop) == 16);

}  // namespace
}  // namespace nd4j
