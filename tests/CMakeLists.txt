find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp fuzz/*.cpp)
add_executable(velocity-tests ${sources})
velocity_unit_per_directory(velocity-tests)
set_target_properties(velocity-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
velocity_use(velocity-tests PRIVATE
  instances/acme/conversation instances/cli/commands instances/cluster/protocol
  php/connections/pool)
target_link_libraries(velocity-tests PRIVATE GTest::gtest_main)
target_compile_options(velocity-tests PRIVATE -O0)  # They take longer to compile than to run.
target_compile_definitions(velocity-tests PRIVATE
  VELOCITY_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs")

add_test(NAME unit COMMAND velocity-tests --gtest_brief=1)
