package main

func audit(*lab) {}
