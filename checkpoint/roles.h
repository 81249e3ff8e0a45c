// What a tensor is for. It is a guess from its name, shape and type.
#pragma once

#include <ndops/data_type.h>

#include <span>
#include <string_view>

namespace nd4j::checkpoint {

enum class Role : uint8_t { kWeight, kEmbedding, kOther };

const char* nameOfRole(Role role);

Role roleOf(std::string_view name, std::span<const int64_t> shape, DataType type);

/// For a tensor whose shape and type are not known, or are only those of its packed words.
Role roleOfMatrix(std::string_view name);

/// The axis that a weight's inputs run along: 1, or the last for stacked experts.
int inputAxisOf(std::string_view name, size_t rank);

}  // namespace nd4j::checkpoint
