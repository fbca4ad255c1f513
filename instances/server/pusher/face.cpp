#include "instances/server/pusher/face.h"

#include "instances/server/pusher/handshake.h"
#include "instances/server/pusher/http_api.h"

namespace velocity::pusher {
namespace {

class PusherFace final : public push::Face {
 public:
  PusherFace(push::Hub& hub, std::uint64_t space)
      : channels_{hub, space, [this] { api_.on_informed(); }}, api_{channels_, space} {
    channels_.replica().learn();
  }

  void handle(const push::Request& request) override {
    channels_.replica().learn_if_cluster_is_new();
    if (request.path.starts_with("/apps/")) return api_.handle(request);
    shake_hands(request, sessions_);
  }

  void on_record(const push::Record& record) override {
    switch (record.kind) {
      case push::Kind::kPusherEvent:
        if (const auto message = push::decode_message(record.bytes)) channels_.deliver(*message);
        return;
      case push::Kind::kPusherState: return on_state(record);
      case push::Kind::kOriginGone: return channels_.replica().on_origin_gone(record.origin);
      case push::Kind::kAnnounceAgain:
        // The cluster calls after a time in which events may not have arrived.
        if (record.origin.process == push::Origin::kWholeServer) channels_.cache().clear();
        return channels_.replica().on_announce_again(record.origin);
      default: return;
    }
  }

  void on_lapped() override {
    sessions_.drop_subscribers();
    channels_.cache().clear();
    channels_.replica().learn();
  }

 private:
  void on_state(const push::Record& record) {
    const std::optional<State> state = decode_state(record.bytes);
    if (!state) return;
    if (const auto* report = std::get_if<Report>(&*state)) {
      return channels_.replica().on_report(record.origin, *report);
    }
    sessions_.terminate(std::get<Termination>(*state).user_id);
  }

  Channels channels_;
  Sessions sessions_{channels_};
  HttpApi api_;
};

}  // namespace

std::unique_ptr<push::Face> make_face(push::Hub& hub, std::uint64_t space) {
  return std::make_unique<PusherFace>(hub, space);
}

}  // namespace velocity::pusher
