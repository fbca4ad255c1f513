#include "instances/server/compression/form_maker.h"

namespace velocity {
namespace {

std::shared_ptr<const FileContent> share(std::optional<std::string> bytes) {
  return bytes ? std::make_shared<FileContent>(FileContent{std::move(*bytes)}) : nullptr;
}

}  // namespace

struct FormMaker::Errand {
  PlainBytes plain;
  Coding coding;
  FormDirectory* directory;
  std::shared_ptr<const FileContent> form;  // Given, when all that is left is to save it.
  Result<> saved;

  void work() {
    if (directory == nullptr) return compress();
    const std::string name = FormDirectory::name_for(plain, coding);
    if (auto stored = directory->load(name, plain, coding)) {
      form = share(std::move(stored));
      return;
    }
    if (!form) compress();
    if (form) saved = directory->save(name, form->bytes);
  }

  void compress() { form = share(plain.compress(coding)); }
};

FormMaker::FormMaker(uring::Loop& loop, const std::string& directory)
    : loop_{loop}, helpers_{loop} {
  if (!directory.empty()) directory_.emplace(directory);
}

bool FormMaker::make(PlainBytes plain, Coding coding, Storage storage, OnMade on_made) {
  const bool has_room = errands_.size() < kErrandsMax;
  const bool is_small = plain.size <= kAtOnceBytesMax;
  if (!is_small && !has_room) return false;

  FormDirectory* directory =
      storage == Storage::kDirectoryToo && directory_ ? &*directory_ : nullptr;
  auto errand = std::make_shared<Errand>(Errand{std::move(plain), coding, directory});
  if (is_small) {
    errand->compress();
    std::exchange(on_made, nullptr)(errand->form);
    if (directory == nullptr || !errand->form || !has_room) return true;
  }
  run(std::move(errand), std::move(on_made));
  return true;
}

void FormMaker::run(std::shared_ptr<Errand> errand, OnMade on_made) {
  const auto place = errands_.emplace(errands_.end());
  *place = std::make_shared<uring::HelperThreads::Callback>(
      [this, place, errand, on_made = std::move(on_made)] {
        errands_.erase(place);
        if (!errand->saved && failure_lines_.allows(loop_.now())) {
          log::warning("{} (Q.webserver.precompress.dir)", errand->saved.error().message);
        }
        if (on_made) on_made(errand->form);
      });
  helpers_.run([errand = std::move(errand)] { errand->work(); }, *place);
}

}  // namespace velocity
