#include "core/htaccess/engine/resolver.h"

#include "core/http/path.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr std::size_t kRememberedPathsMax = 1024;
constexpr std::size_t kRememberedPathBytesMax = 256;
constexpr std::size_t kLocationBytesMax = 32 * kKiB;

// A group may have brought in anything, in a rule with NE or in a query.
void make_sendable(Answer& answer) {
  if (std::ranges::any_of(answer.location, is_control)) answer = {400};
  if (answer.location.size() > kLocationBytesMax) answer = {414};
}

std::optional<Answer> answer_in(Rewritten rewritten) {
  auto* answer = std::get_if<Answer>(&rewritten);
  return answer == nullptr ? std::nullopt : std::optional{std::move(*answer)};
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += is_one_of(c, "<>&\"'") ? fmt::format("&#{};", int{c}) : std::string{c};
  }
  return escaped;
}

bool is_there(FileKind kind) { return kind == FileKind::kFile || kind == FileKind::kForbidden; }

}  // namespace

Resolver::Resolver(Files& files, ProcessorClock clock, Trace* trace)
    : lookup_{files}, clock_{clock}, trace_{trace}, state_{.root = files.root()} {}

bool Resolver::is_unaffected(std::string_view path) {
  const std::uint64_t epoch = lookup_.files().epoch();
  if (std::exchange(epoch_, epoch) != epoch) unaffected_.clear();
  return unaffected_.contains(path);
}

void Resolver::begin(const Visit& visit) {
  visit_ = visit;
  lookup_.forget();
  configs_.clear();
  evaluator_.emplace(visit_, state_, &lookup_, clock_, trace_);
  rounds_ = 0;
  has_moved_ = false;
  representation_ = {};

  // Field by field, to keep their capacity.
  std::string_view query = visit.target;
  take_until(query, '?');
  state_.query = query;
  state_.host = visit.host;
  state_.method = visit.method;
  state_.filename = state_.root;
  state_.sections.clear();
  state_.variables.clear();
  state_.previous_uri.clear();
  state_.status = 200;
  state_.rewrites = true;
  state_.is_subrequest = false;
  state_.is_admitted = false;
  state_.is_behind_password = false;
  state_.vary.clear();
  state_.cookies.clear();
}

std::optional<Answer> Resolver::follow(std::string_view path, const IndexFilter& may_be_index) {
  state_.uri = path;
  first_file_.clear();
  return follow_from_here(may_be_index);
}

std::optional<Answer> Resolver::judge(std::string_view path) {
  std::string query = state_.query;
  const bool rewrites = std::exchange(state_.rewrites, true);
  state_.uri = path;
  Rewritten rewritten = examine();
  if (!std::holds_alternative<Unchanged>(rewritten)) ++rounds_;  // It is not unaffected.
  state_.query = std::move(query);
  state_.rewrites = rewrites;
  return answer_in(std::move(rewritten));
}

void Resolver::note_rewrite(std::string_view query) {
  state_.query = std::string{query};
  evaluator_->set_variable("REDIRECT_STATUS", "200");
  state_.is_admitted = false;  // That was for another path.
  ++rounds_;
}

std::optional<Answer> Resolver::check_use(Content content) {
  if (!state_.sections.empty()) {
    const auto check = content == Content::kScript ? check_script : check_static_file;
    if (auto answer = check(*evaluator_)) return answer;
    if (content == Content::kFile) representation_ = representation_of_file(*evaluator_);
  }
  const bool is_plain = content == Content::kFile ? !may_edit_response(state_) : !has_met_files();
  if (is_plain) remember_if_unaffected();
  return std::nullopt;
}

std::optional<int> Resolver::stated_status_of_missing() {
  if (state_.kind == FileKind::kDirectory) {
    const bool* lists = evaluator_->setting(&Section::lists_directories);
    if (lists != nullptr && !*lists) return 403;
  }
  const bool speaks_of_it = evaluator_->setting(&Section::fallback) != nullptr ||
                            error_document(404).kind != ErrorDocument::Kind::kDefault;
  return speaks_of_it ? std::optional{404} : std::nullopt;
}

Resolver::Document Resolver::error_document(int status) {
  for (auto section = state_.sections.rbegin(); section != state_.sections.rend(); ++section) {
    const auto found = (*section)->error_documents.find(status);
    if (found == (*section)->error_documents.end()) continue;
    const auto& [document, origin] = found->second;
    evaluator_->note(origin);
    std::string text;
    for (const Part& part : document.text) {
      const bool is_markup =
          document.kind == ErrorDocument::Kind::kText && part.value != Value::kText;
      text += is_markup ? escape_html(evaluator_->expand({part})) : evaluator_->expand({part});
      if (text.size() > Evaluator::kTextBytesMax) return {};
    }
    const bool is_sendable =
        document.kind != ErrorDocument::Kind::kUrl || std::ranges::none_of(text, is_control);
    return is_sendable && !failure() ? Document{document.kind, std::move(text)} : Document{};
  }
  return {};
}

bool Resolver::follow_error_document(int status, std::string_view url,
                                     const IndexFilter& may_be_index,
                                     const std::function<bool()>& may_be_shown) {
  State before = state_;
  evaluator_->set_variable("REQUEST_METHOD", state_.method);
  if (!state_.query.empty()) evaluator_->set_variable("QUERY_STRING", state_.query);
  state_.method = "GET";
  state_.query.clear();
  visit_.body_bytes = 0;
  state_.status = status;
  redirect_internally();
  const bool is_found =
      !go_to(url) && !follow_from_here(may_be_index) && state_.kind == FileKind::kFile;
  if (is_found && may_be_shown()) return true;
  state_ = std::move(before);
  return false;
}

Result<ScriptInputs> Resolver::script_inputs() {
  ScriptInputs inputs = script_inputs_of(*evaluator_);
  if (const auto answer = failure()) return fail("{}", answer->complaint);
  return inputs;
}

std::unique_ptr<ResponseEditor> Resolver::make_editor(Content content) {
  if (content != Content::kFile) representation_ = {};
  const auto& [type, encoding] = representation_;
  if (!may_edit_response(state_) && type.empty() && encoding.empty()) return nullptr;
  Visit lasting = visit_;
  lasting.path = lasting.host = {};
  lasting.login = nullptr;
  return std::make_unique<ResponseEditor>(
      ResponseEditor::Inputs{lasting, state_, configs_, representation_, clock_, trace_});
}

Rewritten Resolver::examine() {
  ++rounds_;
  state_.is_admitted = false;
  state_.user.clear();
  state_.media_type.clear();
  state_.handler.clear();
  if (auto answer = walk_directories(state_, lookup_, configs_)) return std::move(*answer);
  if (first_file_.empty()) first_file_ = state_.file();
  state_.is_admitted = state_.sections.empty();
  if (state_.is_admitted) return Unchanged{};

  Rewritten rewritten = apply_directives(*evaluator_);
  if (auto answer = failure()) return std::move(*answer);
  if (auto* answer = std::get_if<Answer>(&rewritten)) make_sendable(*answer);
  return rewritten;
}

// A query in it replaces the state's.
std::optional<Answer> Resolver::go_to(std::string_view url) {
  url = take_until(url, '#');
  std::string path;
  if (!normalise_path(url, path)) return Answer{400};
  if (const std::string_view query = query_suffix(url); !query.empty()) {
    if (is_one_of(' ', query) || std::ranges::any_of(query, is_control)) return Answer{403};
    state_.query = query.substr(1);
  }
  state_.uri = std::move(path);
  return std::nullopt;
}

std::optional<Answer> Resolver::follow_from_here(const IndexFilter& may_be_index) {
  for (unsigned redirects = 0; redirects <= kInternalRedirectsMax; ++redirects) {
    Rewritten next = examine();
    if (state_.sections.empty() || std::holds_alternative<Answer>(next)) {
      return answer_in(std::move(next));
    }

    const bool is_unchanged = std::holds_alternative<Unchanged>(next);
    if (state_.kind == FileKind::kDirectory && !state_.uri.ends_with('/')) {
      const bool* adds_slash = evaluator_->setting(&Section::adds_slash);
      if (adds_slash == nullptr || *adds_slash) return std::nullopt;
      if (is_unchanged) return Answer{stated_status_of_missing().value_or(404)};
    } else if (is_unchanged && state_.kind == FileKind::kDirectory) {
      next = find_index(may_be_index);
    } else if (is_unchanged && state_.kind == FileKind::kMissing &&
               !state_.file().ends_with(".php")) {
      const std::string* fallback = evaluator_->setting(&Section::fallback);
      std::optional<Answer> refusal;
      auto found =
          fallback == nullptr || fallback->empty() ? std::nullopt : try_instead(*fallback, refusal);
      if (!found) return refusal;
      has_moved_ = true;
      next = std::move(*found);
    }

    const auto* moved = std::get_if<NewPath>(&next);
    if (moved == nullptr) return answer_in(std::move(next));
    redirect_internally();
    if (auto answer = go_to(moved->path)) return answer;
  }
  return Answer{.status = 500,
                .complaint = fmt::format("the rules of a .htaccess have rewritten it {} times, the "
                                         "last time to {:.200}",
                                         kInternalRedirectsMax, state_.uri)};
}

Rewritten Resolver::find_index(const IndexFilter& may_be_index) {
  static const std::vector<std::string> kUsualNames{"index.php", "index.html"};
  const std::vector<std::string>* names = evaluator_->setting(&Section::index_names);
  std::optional<Answer> refusal;
  for (const std::string& name : names == nullptr ? kUsualNames : *names) {
    if (!may_be_index(name.starts_with('/') ? name : state_.uri + name)) continue;
    if (auto found = try_instead(name, refusal)) return std::move(*found);
  }
  return refusal ? Rewritten{std::move(*refusal)} : Unchanged{};
}

std::optional<Rewritten> Resolver::try_instead(std::string_view url,
                                               std::optional<Answer>& refusal) {
  State before = state_;
  const std::string_view uri = before.uri;
  const std::string directory =
      url.starts_with('/') ? "" : encode_path(uri.substr(0, uri.rfind('/') + 1));
  if (go_to(directory + std::string{url})) return std::nullopt;
  state_.is_subrequest = true;
  Rewritten result = examine();
  state_.is_subrequest = false;

  auto* answer = std::get_if<Answer>(&result);
  if (answer == nullptr && is_there(state_.kind)) return result;
  const bool is_final = answer != nullptr && (answer->status < 400 || answer->status >= 500 ||
                                              (answer->status == 401 && is_there(state_.kind)));
  state_ = std::move(before);
  if (is_final) return result;
  if (answer != nullptr && answer->status != 404) refusal = std::move(*answer);
  return std::nullopt;
}

void Resolver::redirect_internally() {
  state_.variables.redirect(state_.status);
  state_.previous_uri = state_.uri;
  has_moved_ = true;
}

std::optional<Answer> Resolver::failure() const {
  if (evaluator_->failure().empty()) return std::nullopt;
  return Answer{.status = 500, .complaint = evaluator_->failure()};
}

void Resolver::remember_if_unaffected() {
  const auto& [type, encoding] = representation_;
  if (rounds_ != 1 || evaluator_->depends_on_request() || !type.empty() || !encoding.empty() ||
      state_.file() != visit_.path || epoch_ != lookup_.files().epoch()) {
    return;
  }
  if (visit_.path.size() <= kRememberedPathBytesMax && unaffected_.size() < kRememberedPathsMax) {
    unaffected_.emplace(visit_.path);
  }
}

}  // namespace velocity::htaccess
