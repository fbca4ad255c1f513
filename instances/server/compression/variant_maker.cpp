#include "instances/server/compression/variant_maker.h"

namespace velocity {
namespace {

std::shared_ptr<const FileContent> share(std::optional<std::string> bytes) {
  return bytes ? std::make_shared<FileContent>(FileContent{std::move(*bytes)}) : nullptr;
}

}  // namespace

struct VariantMaker::Errand {
  PlainBytes plain;
  Coding coding;
  VariantDirectory* directory;
  std::shared_ptr<const FileContent> variant;  // Given, when all that is left is to save it.
  Result<> saved;

  void work() {
    if (directory == nullptr) return compress();
    const std::string name = VariantDirectory::name_for(plain, coding);
    if (auto stored = directory->load(name, plain, coding)) {
      variant = share(std::move(stored));
      return;
    }
    if (!variant) compress();
    if (variant) saved = directory->save(name, variant->bytes);
  }

  void compress() { variant = share(plain.compress(coding)); }
};

VariantMaker::VariantMaker(uring::Loop& loop, const std::string& directory)
    : loop_{loop}, helpers_{loop} {
  if (!directory.empty()) directory_.emplace(directory);
}

bool VariantMaker::make(PlainBytes plain, Coding coding, Storage storage, OnMade on_made) {
  const bool has_room = errands_.size() < kErrandsMax;
  const bool is_small = plain.size <= kAtOnceBytesMax;
  if (!is_small && !has_room) return false;

  VariantDirectory* directory =
      storage == Storage::kDirectoryToo && directory_ ? &*directory_ : nullptr;
  auto errand = std::make_shared<Errand>(Errand{std::move(plain), coding, directory});
  if (is_small) {
    errand->compress();
    std::exchange(on_made, nullptr)(errand->variant);
    if (directory == nullptr || !errand->variant || !has_room) return true;
  }
  run(std::move(errand), std::move(on_made));
  return true;
}

void VariantMaker::run(std::shared_ptr<Errand> errand, OnMade on_made) {
  const auto place = errands_.emplace(errands_.end());
  *place = std::make_shared<uring::HelperThreads::Callback>(
      [this, place, errand, on_made = std::move(on_made),
       application = std::string{log::ApplicationScope::innermost()}] {
        const log::ApplicationScope scope{application};
        errands_.erase(place);
        if (!errand->saved && failure_lines_.allows(loop_.now())) {
          log::warning("{} (Q.webserver.precompress.dir)", errand->saved.error().message);
        }
        if (on_made) on_made(errand->variant);
      });
  helpers_.run([errand = std::move(errand)] { errand->work(); }, *place);
}

}  // namespace velocity
