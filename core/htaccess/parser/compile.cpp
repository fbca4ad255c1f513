#include "core/htaccess/parser/compile.h"

#include "core/htaccess/parser/apache.h"
#include "core/htaccess/parser/directives.h"
#include "core/htaccess/parser/expression.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr std::size_t kSectionsMax = 5000;
constexpr std::size_t kQuotedBytesMax = 200;  // Of a line, in messages.
constexpr std::size_t kConfigBytesPerByte = 30;

const DirectiveRow* find_row(std::string_view name) {
  for (const auto rows : {access_directives(), file_directives(), response_directives(),
                          rewrite_directives(), variable_directives()}) {
    for (const DirectiveRow& row : rows) {
      if (equals_ignoring_case(row.name, name)) return &row;
    }
  }
  return nullptr;
}

// For a section, by what stands in it.
bool is_restricting(const Directive& directive) {
  const DirectiveRow* row = find_row(directive.name);
  return (row != nullptr && row->on_error == OnError::kRefuseDirectory) ||
         may_restrict(directive.name, directive.arguments) ||
         std::ranges::any_of(directive.children, is_restricting);
}

class Compiler {
 public:
  explicit Compiler(Config& config) : config_{config} {}

  void read_section(const std::vector<Directive>& directives, Section& section) {
    std::vector<RewriteCondition> waiting;
    read_all(directives, {config_, patterns_, section, waiting});
  }

  [[nodiscard]] std::size_t pattern_bytes() const { return patterns_.bytes(); }

 private:
  void read_all(const std::vector<Directive>& directives, const Scope& scope) {
    for (const Directive& directive : directives) {
      if (!config_.fault.empty()) return;
      const Statement statement{scope, directive.arguments, split_words(directive.arguments),
                                origin_of(directive)};
      const Result<> read = directive.name.starts_with('<') ? read_container(directive, statement)
                                                            : read_single(directive, statement);
      if (read) continue;
      if (is_restricting(directive)) {
        config_.fault = fmt::format("{}: {}", statement.origin, read.error().message);
      } else {
        statement.note("skipped, as " + read.error().message);
      }
    }
  }

  static Result<> read_single(const Directive& directive, const Statement& statement) {
    const DirectiveRow* row = find_row(directive.name);
    if (row == nullptr && is_needless(directive.name, directive.arguments)) return {};
    if (row == nullptr) return fail("it is not supported");
    if (statement.words.size() < row->words_min) return fail("it lacks an argument");
    if (statement.words.size() > row->words_max) return fail("it has too many arguments");
    return row->read(statement);
  }

  Result<> read_container(const Directive& directive, const Statement& statement) {
    const std::string name = in_lower_case(directive.name.substr(1));
    if (name == "ifmodule" || name == "ifdefine" || name == "ifversion") {
      return is_included(name, statement).map([&](bool included) {
        if (included) read_all(directive.children, statement.scope);
      });
    }
    if (name == "limit" || name == "limitexcept") return read_limit(directive, statement, name);
    if (name == "requireall" || name == "requireany" || name == "requirenone") {
      return read_requirements(directive, statement, name);
    }
    if (name == "files" || name == "filesmatch") {
      return add_section(directive, statement, Section::Kind::kFiles, read_files(statement, name));
    }
    if (name == "if" || name == "elseif" || name == "else") {
      const auto kind = name == "if" ? Section::Kind::kIf : Section::Kind::kElse;
      return add_section(directive, statement, kind, read_branch(statement, name));
    }
    return fail("it is not supported in a .htaccess");
  }

  Result<bool> is_included(std::string_view name, const Statement& statement) {
    if (name == "ifversion") return has_version(statement.words, patterns_);
    const std::string_view argument = statement.arguments;
    if (argument.empty() || argument == "!") return fail("it lacks an argument");
    return name == "ifmodule" ? meets_module_test(argument) : argument.starts_with('!');
  }

  Result<> read_limit(const Directive& directive, const Statement& statement,
                      std::string_view name) {
    if (statement.words.empty()) return fail("it names no method");
    if (statement.scope.methods) return fail("it stands in another");
    Scope inner = statement.scope;
    inner.methods = std::make_shared<const Methods>(Methods{statement.words, name != "limit"});
    read_all(directive.children, inner);
    return {};
  }

  Result<> read_requirements(const Directive& directive, const Statement& statement,
                             std::string_view name) {
    using enum Requirement::Kind;
    const auto added = add_requirement(statement.scope, {.kind = name == "requireall" ? kAll : kAny,
                                                         .origin = statement.origin,
                                                         .is_negated = name == "requirenone"});
    if (!added) return fail(added.error());
    Scope inner = statement.scope;
    inner.container = *added;
    read_all(directive.children, inner);
    if (config_.fault.empty() && inner.container->children.empty()) return fail("it is empty");
    return {};
  }

  Result<Condition> read_files(const Statement& statement, std::string_view name) {
    const std::vector<std::string>& words = statement.words;
    const bool has_tilde = !words.empty() && words.front() == "~";
    if (words.size() != (has_tilde ? 2U : 1U)) return fail("it needs one name or pattern");
    const Section::Kind outer = statement.section().kind;
    if (outer == Section::Kind::kIf || outer == Section::Kind::kElse) {
      return fail("it stands in an <If>");
    }
    const bool is_pattern = has_tilde || name == "filesmatch";
    return patterns_.matching({{Value::kBasename}},
                              is_pattern ? words.back() : from_wildcards(words.back()));
  }

  Result<Condition> read_branch(const Statement& statement, std::string_view name) {
    if (name != "if" && skipped_branch_in_ == &statement.section()) {
      return fail("the branch before it is not understood");
    }
    skipped_branch_in_ = nullptr;
    const auto is_if = [](const Section& each) { return each.kind == Section::Kind::kIf; };
    if (name != "if" && std::ranges::none_of(statement.section().sections, is_if)) {
      return fail("no <If> comes before it");
    }
    if (name == "else") return Condition{};
    auto condition = statement.words.size() == 1 ? parse_expression(statement.words[0], patterns_)
                                                 : fail("it needs one expression, in quotes");
    if (!condition) skipped_branch_in_ = &statement.section();
    return condition;
  }

  Result<> add_section(const Directive& directive, const Statement& statement, Section::Kind kind,
                       Result<Condition> condition) {
    if (!condition) return fail(condition.error());
    if (statement.scope.methods || statement.scope.container != nullptr) {
      return fail("it stands in a <Limit> or among requirements");
    }
    if (++sections_ > kSectionsMax) return fail("there are more than {} sections", kSectionsMax);
    Section section{kind, statement.origin, config_.top.directory, std::move(*condition)};
    read_section(directive.children, section);
    skipped_branch_in_ = nullptr;
    statement.section().sections.push_back(std::move(section));
    return {};
  }

  [[nodiscard]] Origin origin_of(const Directive& directive) const {
    Origin origin = fmt::format("{}{}:{}: {}", config_.top.directory, kFileName, directive.line,
                                std::string_view{directive.text}.substr(0, kQuotedBytesMax));
    std::ranges::replace_if(origin, is_control, ' ');  // It may be shown on a terminal.
    return origin;
  }

  Config& config_;
  PatternCompiler patterns_;
  std::size_t sections_ = 0;
  const Section* skipped_branch_in_ = nullptr;  // Whose last <If> or <ElseIf> was skipped.
};

}  // namespace

std::shared_ptr<const Config> compile(std::string_view text, std::string_view directory) {
  auto config = std::make_shared<Config>();
  config->top.directory = directory;
  const auto directives = parse_directives(text);
  if (!directives) {
    config->fault = fmt::format("{}{}:{}", directory, kFileName, directives.error().message);
    std::ranges::replace_if(config->fault, is_control, ' ');
    return config;
  }
  Compiler compiler{*config};
  compiler.read_section(*directives, config->top);
  config->bytes = sizeof(Config) + compiler.pattern_bytes() + kConfigBytesPerByte * text.size();
  return config;
}

std::shared_ptr<const Config> refusing_config(std::string_view directory, const Error& error) {
  auto config = std::make_shared<Config>();
  config->fault = fmt::format("{}{}: {}", directory, kFileName, error.message);
  config->is_unavailable = error.code == EMFILE || error.code == ENFILE || error.code == ENOMEM;
  std::ranges::replace_if(config->fault, is_control, ' ');
  return config;
}

}  // namespace velocity::htaccess
