// Takes a request through a site's .htaccess files, as Apache 2.4 does with AllowOverride All.
// There is one for each site, and it holds one request at a time.
#pragma once

#include <functional>
#include <unordered_set>

#include "core/htaccess/engine/response_editor.h"
#include "core/htaccess/engine/round.h"
#include "core/htaccess/engine/script_inputs.h"

namespace velocity::htaccess {

class Resolver {
 public:
  static constexpr unsigned kInternalRedirectsMax = 10;  // As LimitInternalRecursion has it.

  // Whether a file may be a directory's index.
  using IndexFilter = std::function<bool(std::string_view)>;

  // `files` must outlive it, and so must `trace`, which gets each line that applies.
  Resolver(Files& files, ProcessorClock clock, Trace* trace = nullptr);
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;

  // True if it has lately found that the path is a file, and that no directive changes anything for
  // it, whoever asks. Most requests end here.
  bool is_unaffected(std::string_view path);

  // The views of `visit` must last until the next call.
  void begin(const Visit& visit);
  // Through rewrites, to an index or to a fallback. Without an answer, the state says where it
  // ended.
  std::optional<Answer> follow(std::string_view path, const IndexFilter& may_be_index);
  // For a path that somebody else has chosen, so that no rewrite counts. It may give a redirect.
  std::optional<Answer> judge(std::string_view path);
  // From now on, the request is one that has been rewritten.
  void note_rewrite(std::string_view query);
  // By handlers and types, once it is known what the file would be used as.
  std::optional<Answer> check_use(Content content);

  // What Apache would answer where the path has led to no file, if a directive speaks of that.
  std::optional<int> stated_status_of_missing();
  struct Document {
    ErrorDocument::Kind kind = ErrorDocument::Kind::kDefault;
    std::string text;
  };
  Document error_document(int status);
  // As a GET. False if that leads to no file that may be shown, and then the state is as it was.
  bool follow_error_document(int status, std::string_view url, const IndexFilter& may_be_index,
                             const std::function<bool()>& may_be_shown);

  // Whether the request has met any .htaccess.
  [[nodiscard]] bool has_met_files() const { return !configs_.empty(); }
  // Whether follow() has left the path that it was given, other than for an index.
  [[nodiscard]] bool has_moved() const { return has_moved_; }
  // What that path named: up to its first segment that is no directory.
  [[nodiscard]] const std::string& first_file() const { return first_file_; }
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] FileLookup& lookup() { return lookup_; }

  // The views last until the next begin().
  Result<ScriptInputs> script_inputs();
  // Null if there is nothing to do.
  std::unique_ptr<ResponseEditor> make_editor(Content content);

 private:
  struct PathHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Rewritten examine();
  std::optional<Answer> go_to(std::string_view url);
  std::optional<Answer> follow_from_here(const IndexFilter& may_be_index);
  Rewritten find_index(const IndexFilter& may_be_index);
  // Nothing if that is no file, and then the state is as it was.
  std::optional<Rewritten> try_instead(std::string_view url, std::optional<Answer>& refusal);
  void redirect_internally();
  [[nodiscard]] std::optional<Answer> failure() const;
  void remember_if_unaffected();

  RequestLookup lookup_;
  ProcessorClock clock_;
  Trace* trace_;

  Visit visit_;
  State state_;
  Configs configs_;
  std::optional<Evaluator> evaluator_;
  unsigned rounds_ = 0;
  bool has_moved_ = false;
  std::string first_file_;
  Representation representation_;

  std::unordered_set<std::string, PathHash, std::equal_to<>> unaffected_;
  std::uint64_t epoch_ = 0;  // In which those were found.
};

}  // namespace velocity::htaccess
