// What .htaccess files do to the head of one response. It keeps them alive, since a script may
// answer after they have changed, and it needs only the request to outlive it.
#pragma once

#include "core/htaccess/engine/field_list.h"
#include "core/htaccess/engine/handlers.h"

namespace velocity::htaccess {

enum class Content { kFile, kScript, kServersOwn };

class ResponseEditor {
 public:
  struct Inputs {
    Visit visit;
    State state;
    std::vector<std::shared_ptr<const Config>> configs;
    Representation representation;  // Of a file.
    ProcessorClock clock;
    Trace* trace;
  };

  explicit ResponseEditor(Inputs inputs) : inputs_{std::move(inputs)} {}

  // The result lasts as long as this and `fields` do.
  Result<FieldList> edit(int status, std::span<const Field> fields, Content content);

  [[nodiscard]] bool allows_compression() const;

 private:
  void describe_file(FieldList& fields, Evaluator& evaluator) const;
  void add_expiry(FieldList& fields, Content content, Evaluator& evaluator) const;

  Inputs inputs_;
};

// Whether these sections can change any response's head at all.
bool may_edit_response(const State& state);

}  // namespace velocity::htaccess
