package store

import "errors"

func (s *Store) migrate(dir string) (*Record, error) { return nil, errors.New(dir + ": version 1") }

func (s *Store) migrateLimits(string) (*Record, error) { return nil, nil }
