// A .htaccess file, and a request through it. The first line is the request's target, the second a
// header, and the rest is the file, which lies in the root and in /sub. /private refuses everybody.
#include <set>

#include "core/codec/request_checks.h"
#include "core/htaccess/engine/resolver.h"
#include "core/htaccess/parser/compile.h"
#include "core/http/path.h"
#include "core/routing/decision.h"
#include "core/routing/names.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

class FakeHtaccessRoot final : public htaccess::Files {
 public:
  explicit FakeHtaccessRoot(std::string_view text)
      : top_{htaccess::compile(text, "/")}, sub_{htaccess::compile(text, "/sub/")} {}

  FileKind kind_of(std::string_view path) override {
    REQUIRE(path.starts_with('/') && !path.ends_with('/') && !holds_text(path, "/../") &&
            !path.ends_with("/..") && !is_one_of('\0', path));
    if (is_directory(path)) return FileKind::kDirectory;
    if (path == "/link") return FileKind::kForbidden;
    if (path == "/busy") return FileKind::kUnavailable;
    const std::size_t slash = path.rfind('/');
    const bool exists = is_directory(path.substr(0, slash)) && is_one_of('.', path.substr(slash));
    return exists && !holds_text(path, "gone") ? FileKind::kFile : FileKind::kMissing;
  }

  std::shared_ptr<const htaccess::Config> config_in(std::string_view directory) override {
    static const auto kRefusal = htaccess::compile("Deny from all", "/private/");
    static const auto kFault = htaccess::compile("Deny from a.name", "/private/");
    // As under Apache, an outer <Files> or <If> comes later, and may lift the former.
    if (directory == "/private") return top_->top.sections.empty() ? kRefusal : kFault;
    return directory.empty() ? top_ : directory == "/sub" ? sub_ : nullptr;
  }

  [[nodiscard]] const std::string& root() const override { return root_; }
  std::uint64_t epoch() override { return 0; }
  std::size_t alias_bytes(std::string_view /*path*/) override { return 0; }
  htaccess::FileFacts facts_of(std::string_view path) override { return {path.size() % 2}; }
  std::string_view media_type_of(std::string_view extension) override {
    return extension == "txt" ? "text/plain" : "";
  }
  Result<std::string_view> read_group_file(const std::string& /*name*/) override {
    return "staff: ada";
  }

 private:
  static bool is_directory(std::string_view path) {
    return path.empty() || path == "/sub" || path == "/private";
  }

  std::string root_ = "/srv/www";
  std::shared_ptr<const htaccess::Config> top_;
  std::shared_ptr<const htaccess::Config> sub_;
};

// So that a loop ends after some thousand steps, in every run alike.
Duration quick_processor_clock() {
  static Duration now{};
  return now += std::chrono::milliseconds{5};
}

void check_fields(std::span<const Field> fields) {
  for (const auto& [name, value] : fields) REQUIRE(is_token(name) && is_field_value(value));
}

// Returns what tells one outcome from another.
std::string check_outcome(const Decision& decision) {
  using enum htaccess::Content;
  REQUIRE(std::ranges::none_of(decision.query.value_or(""), is_control));
  const std::string name{file_name_of(decision.route)};
  REQUIRE(!name.starts_with("/private/") && !is_hidden_path(name));
  const bool is_script = std::holds_alternative<route::Script>(decision.route);
  REQUIRE(is_script == is_script_name(name) && (is_script || !is_php_source_name(name)));

  if (decision.htaccess != nullptr) {
    const auto content = is_script ? kScript : name.empty() ? kServersOwn : kFile;
    if (const auto inputs = decision.htaccess->script_inputs()) {
      for (const auto& [key, value] : inputs->variables) {
        REQUIRE(!is_one_of('\0', key) && !is_one_of('\0', value));
      }
      if (inputs->fields) check_fields(inputs->fields->all());
    }
    if (const auto editor = decision.htaccess->make_editor(content)) {
      const std::array own{Field{"Content-Type", "text/plain"}, Field{"Set-Cookie", "a=b"}};
      if (const auto fields = editor->edit(200, own, content)) check_fields(fields->all());
    }
  }
  if (const auto* redirect = std::get_if<route::Redirect>(&decision.route)) {
    REQUIRE(is_field_value(redirect->location));
    return std::string{redirect->location};
  }
  const auto* status = std::get_if<route::Status>(&decision.route);
  REQUIRE(status == nullptr || (status->code >= 200 && status->code <= 599));
  return status != nullptr ? std::to_string(status->code) : name;
}

std::string saved_on_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : text) saved += c == '\n' ? "\r\n" : std::string{c};
  return saved;
}

}  // namespace

void fuzz_htaccess(std::string_view input) {
  const std::string_view target = take_input_line(input);
  const std::vector<Field> fields = read_fields(take_input_line(input));
  FakeHtaccessRoot root{input};
  const auto config = root.config_in("");
  REQUIRE(is_one_line(config->fault) && std::ranges::all_of(config->notes, is_one_line));
  if (!is_one_of('\r', input)) {
    REQUIRE(htaccess::compile(saved_on_windows(input), "/")->fault == config->fault);
  }

  std::string path;
  if (!is_valid_method_and_target({.method = "GET", .target = target}) || is_one_of('#', target) ||
      !normalise_path(target, path)) {
    return;
  }
  const SiteSettings site;
  const Login login{"ada", {"/users"}};
  const Visit known{path, target, "a.test", "10.0.0.1", true, "GET", fields};
  Visit stranger{path, target, "b.test", "192.0.2.1", false, "POST"};
  stranger.login = &login;
  const auto outcome_of = [&](htaccess::Resolver& resolver, const Visit& visit) {
    Decider decider{site, root, &resolver};
    return check_outcome(decider.decide(visit));
  };

  // What one visitor leaves behind changes nothing for the next.
  htaccess::Resolver used{root, quick_processor_clock};
  htaccess::Resolver fresh{root, quick_processor_clock};
  const std::string first = outcome_of(used, known);
  REQUIRE(config->fault.empty() || first == "403");
  REQUIRE(outcome_of(used, stranger) == outcome_of(fresh, stranger));
}

}  // namespace velocity::fuzz
