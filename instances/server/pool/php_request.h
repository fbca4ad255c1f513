// A request for a script, from when it is queued until its response has ended.
#pragma once

#include <memory>
#include <string>

#include "core/pool/pool_policy.h"
#include "core/pool/time_limit.h"
#include "instances/server/pool/detached_exchange.h"
#include "uring/owning_list.h"

namespace velocity {

class WorkerLink;

class PhpRequest final : public PooledRequest, public uring::Owned<PhpRequest>, private Responder {
 public:
  class Owner {
   public:
    // Its script has not begun, so it is to be detached or else ended.
    virtual void on_client_left(PhpRequest& request) = 0;
    // Nothing uses it after the current call.
    virtual void on_ended(PhpRequest& request) = 0;

   protected:
    ~Owner() = default;
  };

  PhpRequest(Owner& owner, Exchange& exchange, const Script& script, const TimeLimit& time_limit);

  [[nodiscard]] Exchange& exchange() const { return *exchange_; }
  [[nodiscard]] bool is_detached() const { return detached_ != nullptr; }
  [[nodiscard]] const TimeLimit& time_limit() const { return time_limit_; }
  [[nodiscard]] const OnHead& on_head() const { return on_head_; }
  // False when the request does not fit a packet.
  [[nodiscard]] bool encode(std::uint32_t sequence, std::string& packet) const;

  // Null while it waits in a queue.
  [[nodiscard]] WorkerLink* worker() const { return worker_; }
  void set_worker(WorkerLink* worker) { worker_ = worker; }

  // Goes on with a copy of the request, and leaves the exchange to the caller. False if it cannot.
  [[nodiscard]] bool detach(std::uint64_t& detached_file_bytes);
  // True when another has answered in the script's place, which ends the request.
  [[nodiscard]] bool follow_internal_redirect(const ResponseHead& head);
  void finish();
  void cut();
  void refuse(int status, std::string_view cause);

 private:
  void on_abort() override;

  Owner& owner_;
  Exchange* exchange_;
  std::unique_ptr<DetachedExchange> detached_;
  WorkerLink* worker_ = nullptr;
  std::string_view document_root_;
  std::string script_name_;
  std::string path_info_;
  std::string_view alias_directory_;
  std::string aliased_name_;
  std::string rewritten_query_;
  std::string variables_;
  std::string ini_values_;
  TimeLimit time_limit_;
  bool by_cgi_;
  InternalRedirect* internal_redirect_;
  OnHead on_head_;
  std::uint16_t site_;
};

}  // namespace velocity
