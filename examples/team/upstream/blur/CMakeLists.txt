cmake_minimum_required(VERSION 3.21)
project(blur VERSION 1.0 LANGUAGES CXX)

find_package(hip REQUIRED)
add_library(blur SHARED blur.cpp)
target_compile_options(blur PRIVATE -Wall -Wextra -Werror)
target_link_libraries(blur PRIVATE hip::device)

install(TARGETS blur)
install(FILES blur.h TYPE INCLUDE)
