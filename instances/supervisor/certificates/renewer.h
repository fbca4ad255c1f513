// Gets and renews a certificate for each domain, one at a time. It lasts as long as the server, so
// a reload interrupts no order and forgets no failure.
#pragma once

#include <deque>
#include <map>

#include "instances/supervisor/certificates/acme_plan.h"
#include "instances/supervisor/certificates/acme_process.h"
#include "instances/supervisor/keys/key_keeper.h"
#include "tls/acme.h"

namespace velocity {

class Renewer {
 public:
  // `on_issued` must pass the certificates on to the instances.
  Renewer(uring::Loop& loop, Children& children, std::function<void()> on_issued);

  // Reads the stored certificates of names that are new. `board` must outlive this.
  void adopt(std::optional<AcmePlan> plan, CertificateBoard& board);
  // For good. The certificates stay.
  void stop();

  [[nodiscard]] const IssuedCertificates& certificates() const { return certificates_; }

 private:
  struct Domain {
    RenewalSchedule schedule;
    std::string certificate_id;
    bool is_saved = true;
    std::size_t row = 0;  // On the board.
  };

  struct Conversation {
    AcmeTask::Kind kind;
    std::string name;
    std::string key;  // For the certificate that is being ordered.
    std::unique_ptr<AcmeProcess> process;
  };

  Domain load(const std::string& name);
  void advance();
  [[nodiscard]] bool may_order();
  void order(const std::string& name);
  void begin(AcmeTask task, std::string key);
  void conclude();
  void conclude_question(const std::string& name, const AcmeProcess::Outcome& outcome);
  Result<> take_certificate(const std::string& name, const std::string& pem);
  void save_certificate(const std::string& name);
  void note_failure(const std::string& name, const OrderFailure& failure);
  void record(const std::string& name);
  void publish(const std::string& name);

  uring::Loop& loop_;
  Children& children_;
  std::function<void()> on_issued_;
  std::optional<AcmePlan> plan_;
  CertificateBoard* board_ = nullptr;
  std::map<std::string, Domain> domains_;
  IssuedCertificates certificates_;
  std::deque<Time> recent_orders_;
  uring::Timer next_look_;
  uring::Task conclude_;
  std::optional<Conversation> conversation_;
};

}  // namespace velocity
