// What a worker knows of a session on PostgreSQL, and how it makes that session new again.
#pragma once

#include "php/connections/protocols/bounded_text.h"
#include "php/connections/protocols/server_socket.h"

namespace velocity {

class PostgresSession {
 public:
  using Messages = BoundedText<2048>;

  static constexpr std::string_view kGoodbye{"X\0\0\0\4", 5};  // Terminate

  // From all that the server sent until it was first ready for a query.
  [[nodiscard]] bool learn_startup(std::string_view received);
  // The same, as from a server that trusts its client, and with the parameters' present values.
  [[nodiscard]] Messages startup() const;

  // The server reports a parameter only as it changes, and the driver has taken those reports.
  template <class Lookup>
  void update_parameters(Lookup value_of) {
    const Messages old = parameters_;
    parameters_ = "";
    for (std::string_view rest = old.view(); !rest.empty();) {
      const char* name = take_parameter(rest).name.data();
      if (const char* value = value_of(name)) add_parameter({name, value});
    }
  }
  void set_in_transaction(bool is_in) { is_in_transaction_ = is_in; }

  [[nodiscard]] bool begin_reset(ServerSocket& socket);
  [[nodiscard]] bool finish_reset(ReplyReader& replies);

 private:
  // A NUL follows each.
  struct Parameter {
    std::string_view name;
    std::string_view value;
  };

  static Parameter take_parameter(std::string_view& rest);
  void add_parameter(const Parameter& parameter);
  void set_parameter(const Parameter& parameter);

  bool is_in_transaction_ = false;
  int awaited_replies_ = 0;
  BoundedText<272> cancel_key_;
  Messages parameters_;  // The bodies of ParameterStatus messages.
};

}  // namespace velocity
