#include "checkpoint/formats/format.h"

#include <algorithm>

#include "checkpoint/formats/gguf.h"
#include "checkpoint/formats/npy.h"
#include "checkpoint/formats/npz.h"
#include "checkpoint/formats/onnx.h"
#include "checkpoint/formats/pytorch.h"
#include "checkpoint/formats/safetensors.h"
#include "checkpoint/formats/zip.h"
#include "checkpoint/out_of_memory.h"

namespace nd4j::checkpoint {
namespace {

using namespace std::string_view_literals;

std::string_view skipSpace(std::string_view head) {
  return head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
}

std::string_view asText(std::string_view head) {
  return skipSpace(head.substr(head.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

std::string_view afterLength(std::string_view head) {
  return head.size() > 8 ? skipSpace(head.substr(8)) : "";
}

// It has no magic number, and its length can spell another format's. None of the others has four
// zero bytes and a brace after it.
bool isSafetensors(const Sample& file) {
  return afterLength(file.head).starts_with('{') && file.head.substr(4, 4) == "\0\0\0\0"sv;
}

// One whose length is absurd is still refused as safetensors.
bool isDamagedSafetensors(const Sample& file) {
  const auto isText = [](char c) { return (c >= ' ' && c <= '~') || (c >= '\t' && c <= '\r'); };
  return afterLength(file.head).starts_with("{\"") &&
         !std::ranges::all_of(asText(file.head).substr(0, 5), isText);
}

// Raw numbers may begin with the same byte, but soon have one that no text has.
bool isHtml(const Sample& file) {
  const auto isControl = [](uint8_t c) { return c < '\t' || (c > '\r' && c < ' '); };
  return asText(file.head).starts_with('<') && std::ranges::none_of(file.head, isControl);
}

bool isZip(const Sample& file) {
  return file.head.starts_with("PK\3\4") || file.head.starts_with("PK\5\6");
}

bool hasMember(const Sample& file, std::string_view ending) {
  return std::ranges::any_of(file.members,
                             [&](const auto& name) { return name.ends_with(ending); });
}

// The first member's name shows even where the archive is cut short.
bool isTorchArchive(const Sample& file) {
  return isZip(file) &&
         (file.head.find("/data.pkl") != std::string_view::npos || hasMember(file, "/data.pkl"));
}

// It begins with a pickle of a magic number, in decimal under protocol 1.
bool isTorchStream(const Sample& file) {
  return file.head.starts_with("L119547037146038801333356L") ||
         (file.head.starts_with('\x80') &&
          file.head.substr(0, 24).find("\x8a\nl\xfc\x9c"
                                       "F\xf9 j\xa8P\x19") != std::string_view::npos);
}

bool isPickle(const Sample& file) {
  return file.head.size() > 2 && file.head[0] == '\x80' && file.head[1] >= 2 && file.head[1] <= 5;
}

// A ModelProto opens with its IR version, and then a field that is a string or a message.
bool isOnnx(const Sample& file) {
  const std::string_view head = file.head;
  return head.size() > 3 && head[0] == 0x08 && head[1] >= 1 && head[1] <= 0x20 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(head[2]) != std::string_view::npos;
}

#define NDOPS_WAY_OUT "save its arrays with numpy.savez, or pass them to the report in Java or C++"

// The first that matches is the file's.
constexpr Format kFormats[] = {
    {"safetensors", Format::kTensors, isSafetensors, readSafetensors, nullptr},
    {"npy", Format::kTensors, [](const Sample& file) { return file.head.starts_with("\x93NUMPY"); },
     readNpyFile, nullptr},
    {"npz", Format::kTensors, [](const Sample& file) { return hasMember(file, ".npy"); }, readNpz,
     nullptr},
    {"pt2", Format::kModel,
     [](const Sample& file) {
       return hasMember(file, "/archive_format") ||
              hasMember(file, "serialized_exported_program.json");
     },
     nullptr,
     "a program from torch.export, which is not read; load it with torch.export.load, and save its "
     "state_dict with torch.save"},
    {"pytorch", Format::kModel, isTorchArchive, readTorchArchive, nullptr},
    {"pytorch", Format::kModel, isTorchStream, readTorchStream, nullptr},
    {"gguf", Format::kModel, [](const Sample& file) { return file.head.starts_with("GGUF"); },
     readGguf, nullptr},
    {"tflite", Format::kModel, [](const Sample& file) { return file.head.find("TFL3") == 4; },
     nullptr,
     "a TFLite model, which is not read; load it with TFLite's interpreter, and " NDOPS_WAY_OUT},
    {"onnx", Format::kModel, isOnnx, readOnnx, nullptr},
    {"keras", Format::kModel,
     [](const Sample& file) {
       return file.head.starts_with("\x89HDF\r\n\x1a\n") || hasMember(file, ".h5");
     },
     nullptr,
     "a Keras or other HDF5 file, which is not read; load it with Keras or h5py, "
     "and " NDOPS_WAY_OUT},
    {"deeplearning4j", Format::kModel,
     [](const Sample& file) { return hasMember(file, "coefficients.bin"); }, nullptr,
     "a Deeplearning4j model, which is not read; load it with ModelSerializer, and pass its "
     "paramTable() to Report.of in Java"},
    {"pickle", Format::kModel, isPickle, nullptr,
     "a pickle that torch.save did not write, which is never unpickled; load it in Python, "
     "and " NDOPS_WAY_OUT},
    // Its members may be npy files under other names.
    {"zip", Format::kOther, isZip, readNpz, "a zip archive, but not an npz file"},
    {"lfs", Format::kOther,
     [](const Sample& file) { return file.head.starts_with("version https://git-lfs."); }, nullptr,
     "a Git LFS pointer, not the file itself; run `git lfs pull`", true},
    {"safetensors", Format::kTensors, isDamagedSafetensors, readSafetensors, nullptr},
    {"html", Format::kOther, isHtml, nullptr,
     "an HTML page, not a tensor file; the download probably failed or needed a login", true},
    {"json", Format::kOther, [](const Sample& file) { return asText(file.head).starts_with('{'); },
     nullptr, "JSON text, not a tensor file"},
    {"empty", Format::kOther, [](const Sample& file) { return file.head.empty(); }, nullptr,
     "the file is empty; copy or download it again", true},
    {"short", Format::kOther, [](const Sample& file) { return file.head.size() <= 8; }, nullptr,
     "cut short: any tensor file has at least 10 bytes"},
    {"unknown", Format::kOther, [](const Sample&) { return true; }, nullptr,
     "not a safetensors, PyTorch, GGUF, ONNX, npy or npz file"},
};

const Format& formatOf(const Sample& sample) {
  return *std::ranges::find_if(kFormats, [&](const Format& each) { return each.matches(sample); });
}

}  // namespace

const Format& identify(const Source& source) try {
  const std::string head = source.read(0, std::min<uint64_t>(source.size, 256));
  const Format& format = formatOf({head, {}});
  if (format.name != "zip") return format;
  try {
    return formatOf({head, memberNames(source)});
  } catch (const Refusal&) {
    return format;  // reading it will say what is wrong
  }
} catch (...) {
  rethrowAt(source.file.path);
}

Contents readAs(const Format& format, const SharedSource& source) try {
  if (format.read == nullptr) refuse(*source, format.whyUnread);
  return format.read(source);
} catch (...) {
  rethrowAt(source->file.path);
}

Format::Kind promisedBy(std::string_view name) {
  const auto endsWithAny = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
  };
  if (name.starts_with('.')) return Format::kOther;
  if (endsWithAny({".safetensors", ".npy", ".npz"})) return Format::kTensors;
  const bool isModel =
      endsWithAny({".bin", ".pt", ".pth", ".ckpt", ".gguf", ".h5", ".onnx", ".pth.tar", ".keras",
                   ".tflite", ".onnx_data", ".onnx.data", ".msgpack", ".pt2", ".distcp"});
  return isModel ? Format::kModel : Format::kOther;
}

}  // namespace nd4j::checkpoint
