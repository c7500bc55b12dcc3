"""Nombo and Charest: do the combining rules give valid intervals?"""
