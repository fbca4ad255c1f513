#include "core/htaccess/engine/round.h"

#include "core/htaccess/engine/access.h"

namespace velocity::htaccess {
namespace {

// Of all directories first the <Files>, and then the <If>.
void choose_sections(Evaluator& evaluator) {
  using enum Section::Kind;
  std::vector<const Section*>& sections = evaluator.state().sections;
  const auto add_if_holds = [&](const Section& section) {
    if (!evaluator.holds(section.condition, section.origin)) return false;
    evaluator.note(section.origin);
    sections.push_back(&section);
    return true;
  };
  for (std::size_t i = 0; i < sections.size(); ++i) {
    for (const Section& inner : sections[i]->sections) {
      if (inner.kind == kFiles) add_if_holds(inner);
    }
  }
  for (std::size_t i = 0; i < sections.size(); ++i) {
    bool is_taken = false;
    for (const Section& inner : sections[i]->sections) {
      if (inner.kind == kIf || (inner.kind == kElse && !is_taken)) is_taken = add_if_holds(inner);
    }
  }
}

void set_variables(std::vector<VariableRule> Section::*rules, Evaluator& evaluator) {
  State& state = evaluator.state();
  for (const Section* section : state.sections) {
    for (const VariableRule& rule : section->*rules) {
      if (!evaluator.holds(rule.condition, rule.origin)) continue;
      evaluator.note(rule.origin);
      for (const auto& [name, value] : rule.assignments) {
        value ? evaluator.set_variable(name, evaluator.expand_for_variable(*value))
              : state.variables.remove(name);
      }
    }
  }
}

// A link is followed by the options of the directory that holds it.
std::optional<Answer> check_links(Evaluator& evaluator) {
  const State& state = evaluator.state();
  const auto restricts = [](const Section* section) {
    return section->follows_links && !section->follows_links->value;
  };
  if (std::ranges::none_of(state.sections, restricts)) return std::nullopt;

  const std::string_view file = state.file();
  for (std::size_t slash = 0; slash + 1 < file.size();) {
    bool follows = true;
    bool follows_owners = false;
    for (const Section* section : state.sections) {
      if (section->kind != Section::Kind::kDirectory || section->directory.size() > slash + 1)
        break;
      if (section->follows_links) follows = section->follows_links->value;
      if (section->follows_owners_links) follows_owners = section->follows_owners_links->value;
    }
    slash = std::min(file.find('/', slash + 1), file.size());
    if (follows) continue;
    const FileFacts facts = evaluator.files().facts_of(file.substr(0, slash));
    if (facts.is_link && !(follows_owners && facts.has_owner_of_link)) {
      return Answer{.status = 403,
                    .complaint = "the Options of a .htaccess forbid a link on its way"};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Answer> walk_directories(State& state, RequestLookup& lookup, Configs& configs) {
  const std::string_view uri = state.uri;
  const std::size_t alias_bytes = lookup.files().alias_bytes(uri);
  std::optional<Answer> refusal;
  state.sections.clear();
  state.kind = FileKind::kDirectory;
  std::size_t end = 0;
  while (state.kind == FileKind::kDirectory) {
    if (auto config = lookup.files().config_in(uri.substr(0, end))) {
      if (!config->fault.empty()) {
        refusal = Answer{.status = config->is_unavailable ? 503 : 403, .complaint = config->fault};
        break;
      }
      state.sections.push_back(&config->top);
      configs.push_back(std::move(config));
    }
    if (end + 1 >= uri.size()) {
      end = uri.size();
      break;
    }
    end = std::min(uri.find('/', end + 1), uri.size());
    if (end >= alias_bytes) state.kind = lookup.kind_of(uri.substr(0, end));
    // A link that may not be followed can still lead on to a directory that is allowed.
    if (state.kind == FileKind::kForbidden && end + 1 < uri.size())
      state.kind = FileKind::kDirectory;
  }
  state.filename.assign(state.root).append(uri.substr(0, end));
  state.path_info = uri.substr(end);
  return state.kind == FileKind::kUnavailable ? Answer{503} : refusal;
}

Rewritten apply_directives(Evaluator& evaluator) {
  if (auto answer = check_links(evaluator)) return std::move(*answer);
  choose_sections(evaluator);
  if (!evaluator.state().is_subrequest) set_variables(&Section::early_variables, evaluator);
  if (auto answer = check_access(evaluator)) return std::move(*answer);
  evaluator.state().is_admitted = true;
  Rewritten rewritten = apply_rewrite_rules(evaluator);
  if (std::holds_alternative<Answer>(rewritten)) return rewritten;
  if (auto answer = apply_redirections(evaluator)) return std::move(*answer);
  set_variables(&Section::late_variables, evaluator);
  return rewritten;
}

}  // namespace velocity::htaccess
