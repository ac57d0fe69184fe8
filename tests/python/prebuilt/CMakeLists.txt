# Stands in for the project while a wheel is made: it runs the install rules of the finished build folder BUILT.
cmake_minimum_required(VERSION 3.25)
project(prebuilt LANGUAGES NONE)
install(SCRIPT ${BUILT}/cmake_install.cmake ALL_COMPONENTS)
