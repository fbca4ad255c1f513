find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS micro/*.cpp)
add_executable(velocity-microbench ${sources})
set_target_properties(velocity-microbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
velocity_use(velocity-microbench PRIVATE instances/cli/trial)
target_link_libraries(velocity-microbench PRIVATE benchmark::benchmark_main)
add_dependencies(velocity-microbench velocity-php)

add_executable(velocity-paced-load paced/main.cpp)
set_target_properties(velocity-paced-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
velocity_use(velocity-paced-load PRIVATE core/codec core/system)

add_executable(velocity-subscribers push/subscribers.cpp)
set_target_properties(velocity-subscribers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
velocity_use(velocity-subscribers PRIVATE core/system)
