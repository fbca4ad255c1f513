#include "php/warmup/learning/note_taking.h"

#include "core/protocol/notes.h"
#include "php/zend/extension_api.h"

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
  // An alias costs nothing to make, and the class behind it has a note of its own.
  if (loaded == nullptr || !zend_string_equals(loaded->name, name)) return loaded;
  const Duration cost = Clock::now() - began_at - (request->autoload_time - noted_before);
  request->autoload_time += cost;
  add_note(*request,
           {Note::Kind::kClass, std::chrono::ceil<std::chrono::microseconds>(cost), view_of(name)});
  return loaded;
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
                 PCRE_G(pcre_cache).nNumUsed, EG(included_files).nNumUsed};
}

void send_notes(Request& request) {
  if (!is_sampled(&request)) return;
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
