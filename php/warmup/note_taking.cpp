#include "php/warmup/note_taking.h"

#include <set>

#include "core/protocol/notes.h"
#include "php/warmup/class_origin.h"
#include "php/warmup/php_extensions.h"

namespace velocity {
namespace {

using Notes = WarmupConfig::Notes;

// A worker samples its first requests, and then one in so many.
constexpr std::uint32_t kSampleInterval = 16;
constexpr std::size_t kNotesPerRequestMax = 4096;
// Compiling is not timed. This is about what a short expression takes, with its JIT.
constexpr std::chrono::microseconds kPatternCost{30};

// Set once, in the zygote.
struct NoteTaking {
  Notes wanted = Notes::kNone;
  decltype(zend_autoload) autoload = nullptr;
  std::uint32_t warm_patterns = 0;
  std::uint32_t warm_files = 0;
  std::uint32_t warm_classes = 0;
} note_taking;

bool is_sampled(const Request* request) {
  if (request == nullptr || note_taking.wanted == Notes::kNone) return false;
  const std::uint32_t sequence = request->message.sequence;
  return note_taking.wanted == Notes::kAll || sequence <= kSampleInterval ||
         sequence % kSampleInterval == 0;
}

void add_note(Request& request, const Note& note) {
  if (request.notes.size() < kNotesPerRequestMax) request.notes.push_back(encode_note(note));
}

// A class's cost leaves out that of the classes which it needed, since those have notes too.
zend_class_entry* autoload_and_note(zend_string* name, zend_string* key) {
  Request* request = current_request();
  if (!is_sampled(request)) return note_taking.autoload(name, key);
  const Time began_at = Clock::now();
  const Duration noted_before = request->autoload_time;
  zend_class_entry* loaded = note_taking.autoload(name, key);
  if (loaded == nullptr) return nullptr;
  const Duration cost = Clock::now() - began_at - (request->autoload_time - noted_before);
  request->autoload_time += cost;
  add_note(*request, {Note::Kind::kClass, std::chrono::ceil<std::chrono::microseconds>(cost),
                      encode_declaration({view_of(name), origin_of(*loaded, view_of(name))})});
  return loaded;
}

// What a request includes or aliases by itself may stand in for a class that others autoload.
void note_other_classes(Request& request) {
  std::set<const void*> autoloaded;
  for (std::string_view encoded : request.notes) {
    const auto note = take_note(encoded);
    if (!note) continue;
    const Declaration declared = decode_declaration(note->text);
    if (declared.file.empty()) continue;
    autoloaded.insert(
        zend_hash_str_find_ptr_lc(EG(class_table), declared.name.data(), declared.name.size()));
  }
  zend_string* key = nullptr;
  zval* entry = nullptr;
  ZEND_HASH_MAP_REVERSE_FOREACH_STR_KEY_VAL(EG(class_table), key, entry) {
    if (_idx <= note_taking.warm_classes) break;
    // The key of an anonymous class, or of one that is only compiled, has a NUL.
    if (view_of(key).find('\0') != std::string_view::npos) continue;
    if (Z_TYPE_P(entry) != IS_ALIAS_PTR && autoloaded.contains(Z_PTR_P(entry))) continue;
    const std::string file = origin_of(*Z_CE_P(entry), view_of(key));
    add_note(request, {Note::Kind::kClass, {}, encode_declaration({view_of(key), file, false})});
  }
  ZEND_HASH_FOREACH_END();
}

void note_new_keys(Request& request, HashTable* table, std::uint32_t warm_count, Note note) {
  zend_string* key = nullptr;
  ZEND_HASH_MAP_REVERSE_FOREACH_STR_KEY(table, key) {
    if (_idx <= warm_count) break;
    note.text = view_of(key);
    add_note(request, note);
  }
  ZEND_HASH_FOREACH_END();
}

}  // namespace

void prepare_note_taking(Notes wanted) {
  if (wanted == Notes::kNone) return;
  note_taking = {wanted, std::exchange(zend_autoload, autoload_and_note),
                 PCRE_G(pcre_cache).nNumUsed, EG(included_files).nNumUsed,
                 EG(class_table)->nNumUsed};
}

void send_notes(Request& request) {
  if (!is_sampled(&request)) return;
  if (note_taking.wanted == Notes::kSampled) note_other_classes(request);
  // With a locale, the keys are no longer bare expressions.
  if (BG(ctype_string) == nullptr) {
    note_new_keys(request, &PCRE_G(pcre_cache), note_taking.warm_patterns,
                  {Note::Kind::kPattern, kPatternCost});
  }
  if (note_taking.wanted == Notes::kAll) {
    note_new_keys(request, &EG(included_files), note_taking.warm_files, {Note::Kind::kFile});
  }
  std::string list;
  for (const std::string& note : request.notes) {
    if (list.size() + note.size() > kNotesBytesMax)
      request.response.send_notes(std::exchange(list, {}));
    list += note;
  }
  if (!list.empty()) request.response.send_notes(list);
}

}  // namespace velocity
