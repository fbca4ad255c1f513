// A script's run for a page that the cache lacks. It passes the response on to its client as it
// comes, and keeps a copy. It has its own copy of the request, so it can go on without a client.
#pragma once

#include <optional>
#include <vector>

#include "core/cache/store.h"
#include "instances/server/cache/page.h"
#include "uring/owning_list.h"

namespace velocity::cache {

// Whether the client has a copy of its own, or wants only a part.
bool is_conditional(const RequestHead& request);

class Fill final : public uring::Owned<Fill>,
                   private Exchange,
                   private Responder,
                   private InternalRedirect {
 public:
  enum class Role {
    kLead,     // Others may wait for it, so it outlasts its client.
    kRefresh,  // Likewise, and it has no client from the start.
    kAlone,    // Nobody waits for it.
    kRelay,    // It runs the request as it came, and keeps nothing.
  };

  // The first two roles lead `group`.
  Fill(ResponseCache& cache, Role role, Exchange& asker, const Visit& visit, std::string group);

  void run(const Script& script);
  // Ends its script. Not to be called from within one of the job's own calls.
  void abandon();

 private:
  struct Copy {
    Freshness freshness;
    PageHead head;
    std::optional<std::uint64_t> declared_length;
    std::string body;
  };

  [[nodiscard]] const RequestHead& request() const override;
  [[nodiscard]] RequestBody body() const override { return {}; }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  [[nodiscard]] Time half_closed_at() const override;
  RequestRecord& record() override { return client_ != nullptr ? client_->record() : record_; }
  void set_responder(Responder& responder) override { job_ = &responder; }
  void send_interim(const ResponseHead& head) override;
  void start(const ResponseHead& head) override;
  void write(std::string_view bytes) override;
  void write(Loan loan) override;
  void write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
             std::uint64_t length) override;
  void finish() override;
  void cut() override;

  void on_abort() override;
  bool answer_for(Exchange& exchange, const ResponseHead& head) override;

  void begin_copy(const ResponseHead& head);
  void extend_copy(std::string_view bytes);
  [[nodiscard]] bool grow_copy(std::uint64_t bytes);
  void keep_copy();
  void note_failure();
  void refuse();
  void stop_copying();
  void end();

  ResponseCache& cache_;
  Role role_;
  Exchange* client_;
  Time left_at_ = kNever;
  Responder* job_ = nullptr;
  InternalRedirect* internal_redirect_ = nullptr;
  TextCopies text_;
  RequestHead request_;  // Asks for the whole page, whatever the client has.
  std::string_view ignored_query_;
  std::vector<Field> configured_;  // Their text is the settings'.
  Endpoints endpoints_;
  RequestRecord record_;
  bool is_anonymous_;
  std::optional<Store::Ticket> ticket_;  // While the response may yet be stored.
  std::optional<Copy> copy_;
  std::string group_;
  ListLink<Fill> unwanted_link_{this};
};

}  // namespace velocity::cache
